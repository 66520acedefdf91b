import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useHost } from "../../host/context";
import type { ChatInput } from "../../protocol/generated";
import { useRead } from "../../protocol/useRead";
import { Area, Check, Pane, Section, Select } from "../../ui/controls";
import { Messages, parseMessages } from "./Messages";
import { Output } from "./Output";
import { TemplateEditor } from "./TemplateEditor";
import { Trace } from "./Trace";
import { usePaging } from "./usePaging";

const FIRST_CHAT = [
  { role: "user", content: "What is 48/2?" },
  { role: "assistant", content: "It is 24." },
];
/** A half-typed template can loop for seconds, so wait for a pause. */
const DRAFT_DELAY_MS = 200;

export function ChatMode({ modes }: { modes: JSX.Element }) {
  const [messages, setMessages] = useState(JSON.stringify(FIRST_CHAT, null, 2));
  const [asJson, setAsJson] = useState(false);
  const [tools, setTools] = useState<string | null>(null);
  const [prompt, setPrompt] = useState(false);
  const [chosen, setChosen] = useState("");
  const [draft, setDraft] = useState<string | null>(null);
  const known = useRead("templates", {});
  const templates = known.data ?? {};
  const names = Object.keys(templates);
  const name = chosen in templates ? chosen : "";
  const edited = name || "default";
  const input: ChatInput = {
    messages,
    tools: tools ?? "",
    add_generation_prompt: prompt,
    template: draft || name || null,
  };
  const [start, setStart] = usePaging(input);
  // mistral-common, which is read-only, has code in place of a template.
  const hasNone = !useHost().summary.value.read_only && known.data && !names.length;
  const isBlank = draft === null ? hasNone : !draft.trim();
  const answer = useRead("encode_chat", isBlank ? null : { input, start }, {
    delay: draft ? DRAFT_DELAY_MS : 0,
  });
  const parsed = asJson ? null : parseMessages(messages);
  return (
    <>
      <div class="toolbar">
        {modes}
        <Check on={prompt} onChange={setPrompt}>
          generation prompt
        </Check>
        <Check on={tools !== null} onChange={(on) => setTools(on ? "" : null)}>
          tools
        </Check>
        <Check
          on={!parsed}
          onChange={setAsJson}
          locked={parseMessages(messages) ? null : "Only JSON can show these messages."}
        >
          JSON
        </Check>
        {names.some((one) => one !== "default") && (
          <Select
            label="Template"
            options={[["", "Automatic"], ...names.map((one): [string, string] => [one, one])]}
            value={name}
            disabled={draft !== null}
            onChange={setChosen}
          />
        )}
        {draft === null && (
          <button
            type="button"
            disabled={known.stale}
            onClick={() => setDraft(templates[edited] ?? "")}
          >
            Edit template
          </button>
        )}
      </div>
      <div class={draft === null ? "split inputs" : "split even"}>
        <Pane label="Chat" class="pane">
          {draft !== null && (
            <TemplateEditor
              name={edited}
              text={draft}
              present={known.stale ? null : (templates[edited] ?? "")}
              errorLine={answer.stale ? null : (answer.error?.line ?? null)}
              onInput={setDraft}
              onClose={() => setDraft(null)}
            />
          )}
          {parsed ? (
            <Messages
              messages={parsed}
              onChange={(next) => setMessages(JSON.stringify(next, null, 2))}
            />
          ) : (
            <Area
              label="Messages as JSON"
              class="fill mono"
              value={messages}
              onInput={(value) => {
                setAsJson(true);
                setMessages(value);
              }}
            />
          )}
          {tools !== null && (
            <Section title="Tools">
              <Area
                label="Tools as JSON"
                class="mono"
                rows={4}
                placeholder='[{"type": "function", "function": {…}}]'
                value={tools}
                onInput={setTools}
              />
            </Section>
          )}
        </Pane>
        <Output
          answer={answer}
          trace={answer.data}
          ids={{ chat: input }}
          hint={
            draft === null
              ? "This tokenizer has no chat template. Edit template gives it one."
              : "Type or paste a template. Applying an empty one removes it."
          }
        >
          {answer.data && <Trace trace={answer.data} onPage={setStart} />}
        </Output>
      </div>
    </>
  );
}
