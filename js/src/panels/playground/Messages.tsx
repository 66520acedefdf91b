import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Area, Line, Select } from "../../ui/controls";
import { type Message, type ToolCall, withMessage } from "./chat";
import { readJson } from "./rawJson";

const ROLES = ["system", "user", "assistant", "tool"];
const SHOWN_KEYS = ["role", "content", "tool_calls"];

const rowsFor = (text: string): number =>
  Math.min(6, Math.max(text.split("\n", 6).length, Math.ceil(text.length / 30)));

export function Messages(props: {
  messages: Message[];
  onChange(next: Message[]): void;
  onToolCall(): void;
}) {
  const { messages, onChange } = props;
  const list = useRef<HTMLDivElement>(null);
  const wanted = useRef("");
  // The focus goes with a message that moves, and into a new one.
  useLayoutEffect(() => {
    if (wanted.current)
      list.current?.querySelector<HTMLElement>(`[aria-label="${wanted.current}"]`)?.focus();
    wanted.current = "";
  });
  function insert(at: number): void {
    wanted.current = `Message ${at + 1}`;
    onChange(withMessage(messages, at));
  }
  const tool = (label: string, symbol: string, act: (() => void) | false) => (
    <button
      type="button"
      class="plain"
      aria-label={label}
      title={label}
      aria-disabled={!act}
      onClick={act || undefined}
    >
      {symbol}
    </button>
  );
  function mover(message: Message, at: number, way: "up" | "down") {
    const to = way === "up" ? at - 1 : at + 1;
    const move = () => {
      wanted.current = `Move message ${to + 1} ${way}`;
      onChange(messages.toSpliced(at, 1).toSpliced(to, 0, message));
    };
    return tool(`Move message ${at + 1} ${way}`, way === "up" ? "↑" : "↓", to in messages && move);
  }
  return (
    <div ref={list} class="stack">
      {messages.map((message, at) => {
        const change = (changes: Partial<Message>) =>
          onChange(messages.with(at, { ...message, ...changes }));
        const { tool_calls: calls } = message;
        const others = Object.keys(message).filter((key) => !SHOWN_KEYS.includes(key));
        return (
          <div key={at} class="section">
            <div class="line message">
              <Select
                label={`Role of message ${at + 1}`}
                options={[...new Set([...ROLES, message.role])].map((role) => [role, role])}
                value={message.role}
                onChange={(role) => change({ role })}
              />
              <span class="grow" />
              {tool(`Insert before message ${at + 1}`, "+", () => insert(at))}
              {mover(message, at, "up")}
              {mover(message, at, "down")}
              {tool(`Delete message ${at + 1}`, "×", () => onChange(messages.toSpliced(at, 1)))}
            </div>
            <Area
              label={`Message ${at + 1}`}
              rows={rowsFor(message.content ?? "")}
              value={message.content ?? ""}
              onInput={(content) => change({ content })}
            />
            {calls?.map((call, index) => (
              <Call
                key={index}
                name={`call ${index + 1} of message ${at + 1}`}
                call={call}
                onChange={(next) => change({ tool_calls: calls.with(index, next) })}
              />
            ))}
            {others.length > 0 && (
              <span class="muted fine">In the JSON too: {others.join(", ")}</span>
            )}
          </div>
        );
      })}
      <div class="line flow">
        <button type="button" onClick={() => insert(messages.length)}>
          New message
        </button>
        <button type="button" onClick={props.onToolCall}>
          Tool call
        </button>
      </div>
    </div>
  );
}

function Call(props: { name: string; call: ToolCall; onChange(call: ToolCall): void }) {
  const { call } = props;
  const change = (changes: Partial<ToolCall["function"]>) =>
    props.onChange({ ...call, function: { ...call.function, ...changes } });
  const present = call.function.arguments?.text ?? "";
  // `over` is the value that the typing belongs to, since another message may take this place.
  const [typing, setTyping] = useState({ text: "", over: "-", isValid: true });
  const { text, isValid } = typing.over === present ? typing : { text: present, isValid: true };
  function onInput(typed: string): void {
    try {
      const value = readJson(typed);
      setTyping({ text: typed, over: value.text, isValid: true });
      change({ arguments: value });
    } catch {
      setTyping({ text: typed, over: present, isValid: false });
    }
  }
  return (
    <div class="inset">
      <Line
        label={`Function in ${props.name}`}
        class="mono"
        value={call.function.name}
        onInput={(name) => change({ name })}
      />
      <Area
        label={`Arguments in ${props.name}`}
        class="mono"
        rows={rowsFor(text)}
        value={text}
        onInput={onInput}
      />
      {!isValid && <div class="note">Not JSON yet, so the chat has the earlier arguments.</div>}
    </div>
  );
}
