import { Area, Select } from "../../ui/controls";

export interface Message {
  role: string;
  content: string;
}

const ROLES = ["system", "user", "assistant", "tool"];

/** Null when the JSON holds more than the plain editor can show, such as tool calls. */
export function parseMessages(json: string): Message[] | null {
  const isPlain = (item: Partial<Message> | null) =>
    typeof item?.role === "string" &&
    typeof item.content === "string" &&
    Object.keys(item).length === 2;
  try {
    const value = JSON.parse(json);
    return Array.isArray(value) && value.every(isPlain) ? value : null;
  } catch {
    return null;
  }
}

export function Messages({
  messages,
  onChange,
}: {
  messages: Message[];
  onChange(next: Message[]): void;
}) {
  const nextRole = messages.at(-1)?.role === "user" ? "assistant" : "user";
  return (
    <>
      {messages.map((message, at) => (
        <div key={at} class="section">
          <div class="line message">
            <Select
              label={`Role of message ${at + 1}`}
              options={[...new Set([...ROLES, message.role])].map((role) => [role, role])}
              value={message.role}
              onChange={(role) => onChange(messages.with(at, { ...message, role }))}
            />
            <span class="grow" />
            <button
              type="button"
              class="plain"
              aria-label={`Delete message ${at + 1}`}
              onClick={() => onChange(messages.toSpliced(at, 1))}
            >
              ×
            </button>
          </div>
          <Area
            label={`Message ${at + 1}`}
            rows={Math.min(
              6,
              Math.max(
                message.content.split("\n", 6).length,
                Math.ceil(message.content.length / 36),
              ),
            )}
            value={message.content}
            onInput={(content) => onChange(messages.with(at, { ...message, content }))}
          />
        </div>
      ))}
      <div>
        <button
          type="button"
          onClick={() => onChange([...messages, { role: nextRole, content: "" }])}
        >
          New message
        </button>
      </div>
    </>
  );
}
