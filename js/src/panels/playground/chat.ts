import { asJson, fieldsOf, itemsOf, Raw, readJson } from "./rawJson";

export interface ToolCall {
  function: { name: string; arguments?: Raw };
}

/** Other keys, such as `tool_call_id`, are kept as they are. */
export interface Message {
  role: string;
  content?: string | null;
  tool_calls?: ToolCall[] | null;
}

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

function readText(raw: Raw | undefined): string {
  const value = JSON.parse(raw?.text ?? "null");
  if (typeof value !== "string") throw new Error("Expected a text");
  return value;
}

function readCall(raw: Raw): ToolCall {
  const call = fieldsOf(raw);
  if (!call.function) throw new Error("Expected a function");
  const called = fieldsOf(call.function);
  return { ...call, function: { ...called, name: readText(called.name) } };
}

function readMessage(raw: Raw): Message {
  const fields = fieldsOf(raw);
  const { role, content, tool_calls: calls } = fields;
  const message: Message = { ...fields, role: readText(role) };
  if (content) message.content = content.text === "null" ? null : readText(content);
  if (calls) message.tool_calls = calls.text === "null" ? null : itemsOf(calls).map(readCall);
  return message;
}

/** Null when the text holds more than the form can show, such as typed content. */
export function parseMessages(json: string): Message[] | null {
  try {
    return itemsOf(readJson(json)).map(readMessage);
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
  const divide = { name: "divide", arguments: new Raw('{"a": 48, "b": 2}') };
  const call = { id, type: "function", function: divide };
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
