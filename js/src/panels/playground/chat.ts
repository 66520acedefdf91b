export interface ToolCall {
  function: { name: string; arguments?: unknown };
}

/** Other keys, such as `tool_call_id`, are kept as they are. */
export interface Message {
  role: string;
  content?: string | null;
  tool_calls?: ToolCall[];
}

export const asJson = (value: unknown): string => JSON.stringify(value, null, 2);

export const FIRST_CHAT = asJson([
  { role: "user", content: "What is 48/2?" },
  { role: "assistant", content: "It is 24." },
]);

export const SAMPLE_TOOLS = asJson([
  {
    type: "function",
    function: {
      name: "divide",
      description: "Divides a by b.",
      parameters: {
        type: "object",
        properties: {
          a: { type: "number", description: "The dividend." },
          b: { type: "number", description: "The divisor." },
        },
        required: ["a", "b"],
      },
    },
  },
]);

/** Null when the text holds more than the form can show, such as typed content. */
export function parseMessages(json: string): Message[] | null {
  const fits = (item: Partial<Message> | null) =>
    typeof item?.role === "string" &&
    typeof (item.content ?? "") === "string" &&
    (item.tool_calls ?? []).every((call) => typeof call.function.name === "string");
  try {
    const value = JSON.parse(json);
    return Array.isArray(value) && value.every(fits) ? value : null;
  } catch {
    return null;
  }
}

/** A call and its result, before the closing answer if there is one, as templates expect them. */
export function withToolCall(messages: Message[]): Message[] {
  const last = messages.at(-1);
  const endsInAnswer = last?.role === "assistant" && !last.tool_calls;
  // Mistral's templates demand nine letters and digits.
  const id = `call${String(messages.length).padStart(5, "0")}`;
  const call = { id, type: "function", function: { name: "divide", arguments: { a: 48, b: 2 } } };
  const added = [
    { role: "assistant", content: "", tool_calls: [call] },
    { role: "tool", tool_call_id: id, name: "divide", content: "24" },
  ];
  return messages.toSpliced(messages.length - Number(endsInAnswer), 0, ...added);
}

/** A new message takes its turn. One at the very start is the system's. */
export function withMessage(messages: Message[], at: number): Message[] {
  const before = messages[at - 1]?.role;
  const wantsSystem = at === 0 && messages.length > 0 && messages[0]?.role !== "system";
  const role = wantsSystem
    ? "system"
    : before === "user" || before === "tool"
      ? "assistant"
      : "user";
  return messages.toSpliced(at, 0, { role, content: "" });
}
