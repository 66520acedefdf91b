import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { type Chat, useHost } from "../../host/context";
import type { ChatInput } from "../../protocol/generated";
import { useAction } from "../../protocol/useAction";
import { useRead } from "../../protocol/useRead";
import { useRun } from "../../protocol/useRun";
import { Told } from "../../ui/Answer";
import { Area, Check, Pane, Section, Segmented, Select, Toggle } from "../../ui/controls";
import { Refusal } from "../../ui/Refusal";
import { AdoptTemplate } from "./AdoptTemplate";
import { FIRST_CHAT, parseMessages, SAMPLE_TOOLS, withToolCall } from "./chat";
import { LossLegend, LossSwitch, useScore } from "./Loss";
import { Messages } from "./Messages";
import { Output } from "./Output";
import { usePaging } from "./Pager";
import { Reply, ReplyButton } from "./Reply";
import { asJson } from "./rawJson";
import { TemplateEditor } from "./TemplateEditor";
import { Trace } from "./Trace";

/** A half-typed template can loop for seconds, so wait for a pause. */
const DRAFT_DELAY_MS = 200;
const ONLY_AS_TEXT = "The form cannot show these messages, so they stay as text.";

export function ChatMode({ modes }: { modes: JSX.Element }) {
  const { chat, summary } = useHost();
  const { messages = FIRST_CHAT, tools = "", draft = null } = chat.value;
  const change = (changes: Chat) => {
    chat.value = { ...chat.peek(), ...changes };
  };
  const [asText, setAsText] = useState(false);
  const [withTools, setWithTools] = useState(Boolean(tools));
  const [prompt, setPrompt] = useState(false);
  const [chosen, setChosen] = useState("");
  const [side, setSide] = useState<"Template" | "Messages">("Template");
  const [isAdopting, setAdopting] = useState(false);
  const applying = useAction();
  const converting = useAction();

  const given = withTools ? tools : "";
  const known = useRead("templates", { with_tools: Boolean(given.trim()) });
  const templates = known.data?.texts ?? {};
  const names = Object.keys(templates);
  const name = names.includes(chosen) ? chosen : "";
  const input: ChatInput = {
    messages,
    tools: given,
    add_generation_prompt: prompt,
    template: draft?.text || name || null,
  };
  const [start, setStart] = usePaging(input);
  const hasNone = known.data && !known.data.can_chat;
  const isBlank = draft ? !draft.text.trim() : hasNone;
  const answer = useRead("encode_chat", isBlank ? null : { input, start }, {
    delay: draft ? DRAFT_DELAY_MS : 0,
  });
  const scoring = useScore(isBlank ? null : { chat: input, start });
  const replying = useRun("reply", { chat: input });

  function beginDraft(): void {
    const automatic = known.data?.automatic ?? "default";
    const fallback = names.includes(automatic) ? automatic : names[0];
    const inUse = name || (fallback ?? automatic);
    const text = templates[inUse] ?? "";
    setSide("Template");
    change({ draft: { name: inUse, text, base: text } });
  }
  function showAsText(on: boolean): void {
    setAsText(on);
    setSide("Messages");
    if (on || parseMessages(messages)) return;
    converting.run("chat_as_json", { pasted: messages, tools }, (json) => {
      if (!parseMessages(json.messages)) throw new Error(ONLY_AS_TEXT);
      if (chat.peek().messages !== messages) return;
      change({ messages: json.messages, tools: json.tools || tools });
      if (json.tools) setWithTools(true);
    });
  }
  const parsed = asText ? null : parseMessages(messages);
  return (
    <>
      <div class="toolbar">
        {modes}
        <Check on={prompt} onChange={setPrompt}>
          generation prompt
        </Check>
        <Check
          on={withTools}
          onChange={(on) => {
            setWithTools(on);
            setSide("Messages");
          }}
        >
          tools
        </Check>
        <Check on={!parsed} onChange={showAsText}>
          JSON
        </Check>
        {names.some((template) => template !== "default") && (
          <Select
            label="Template"
            options={[
              ["", "Automatic"],
              ...names.map((template): [string, string] => [template, template]),
            ]}
            value={draft?.name ?? name}
            disabled={draft !== null}
            onChange={setChosen}
          />
        )}
        {draft ? (
          <Segmented<typeof side>
            label="Edit"
            options={[
              ["Template", "Template"],
              ["Messages", "Messages"],
            ]}
            value={side}
            onChange={setSide}
          />
        ) : (
          !summary.value.read_only && (
            <>
              <button type="button" disabled={known.stale} onClick={beginDraft}>
                Edit template
              </button>
              <Toggle on={isAdopting} onChange={setAdopting}>
                Adopt template
              </Toggle>
            </>
          )
        )}
      </div>
      {isAdopting && !draft && (
        <AdoptTemplate action={applying} onClose={() => setAdopting(false)} />
      )}
      {converting.error?.message !== answer.error?.message && <Refusal of={converting} />}
      <Told of={applying} />
      <div class={draft ? "split drafting" : "split chatting"}>
        <Pane label="Chat" class="pane">
          {draft && side === "Template" ? (
            <TemplateEditor
              draft={draft}
              present={known.stale ? null : (templates[draft.name] ?? "")}
              chat={input}
              errorLine={answer.stale ? null : (answer.error?.line ?? null)}
              action={applying}
              onDraft={(next) => change({ draft: next })}
            />
          ) : (
            <>
              {parsed ? (
                <Messages
                  messages={parsed}
                  onChange={(next) => change({ messages: asJson(next) })}
                  onToolCall={() => {
                    setWithTools(true);
                    change({
                      messages: asJson(withToolCall(parsed)),
                      tools: tools || SAMPLE_TOOLS,
                    });
                  }}
                />
              ) : (
                <Area
                  label="Messages as JSON"
                  class="fill mono"
                  placeholder="JSON, or messages as Python prints them"
                  value={messages}
                  onInput={converting.clearing((typed) => {
                    setAsText(true);
                    change({ messages: typed });
                  })}
                />
              )}
              {withTools && (
                <Section title="Tools">
                  <Area
                    label="Tools as JSON"
                    class="mono"
                    rows={4}
                    placeholder='[{"type": "function", "function": {…}}]'
                    value={tools}
                    onInput={(typed) => change({ tools: typed })}
                  />
                </Section>
              )}
            </>
          )}
        </Pane>
        <Output
          answer={answer}
          trace={answer.data}
          source={{ chat: input }}
          actions={
            <>
              <LossSwitch />
              <ReplyButton run={replying} />
            </>
          }
          hint={
            draft
              ? "Type or paste a template. Applying an empty template removes it."
              : "This tokenizer has no chat template. Adopt that of a chat model, or edit one."
          }
        >
          <Reply of={replying} />
          {answer.data && <LossLegend of={scoring} isMasked={"trained" in answer.data.counts} />}
          {answer.data && <Trace trace={scoring.fresh?.trace ?? answer.data} onPage={setStart} />}
        </Output>
      </div>
    </>
  );
}
