import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Chat, useHost } from "../../host/context";
import { failure } from "../../protocol/client";
import type { ChatInput } from "../../protocol/generated";
import type { Action } from "../../protocol/useAction";
import { Area } from "../../ui/controls";
import { Refusal } from "../../ui/Refusal";

type Draft = NonNullable<Chat["draft"]>;

const STARTER = `{%- for message in messages %}
{{- message.role + ":\\n" }}
{%- if message.role == "assistant" %}
{%- generation %}{{ message.content + eos_token }}{% endgeneration %}
{%- else %}
{{- message.content }}
{%- endif %}
{{- "\\n" }}
{%- endfor %}
{%- if add_generation_prompt %}{{ "assistant:\\n" }}{% endif %}`;
const MOST_NUMBERED_LINES = 2000;
const OUTDATED = "The template has changed since you began, and this draft lacks that change.";

export function TemplateEditor(props: {
  draft: Draft;
  /** The tokenizer's template now; null while that is being fetched. */
  present: string | null;
  /** What the draft is tried on before it is applied. */
  chat: ChatInput;
  errorLine: number | null;
  action: Action;
  onDraft(draft: Draft | null): void;
}) {
  const { draft, present, chat, action, onDraft } = props;
  const { name, text } = draft;
  const isOutdated = present !== null && draft.base !== present;
  const host = useHost();
  const frozen = host.frozen.value;
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    // A draft that a reload or another display brought up must not take the focus.
    const isInUse = (box.current?.getRootNode() as ShadowRoot | undefined)?.activeElement;
    if (isInUse) box.current?.querySelector("textarea")?.focus({ preventScroll: true });
  }, []);
  const lines = text.split("\n");
  const numbered = [
    ...lines.slice(0, MOST_NUMBERED_LINES - 1),
    lines.slice(MOST_NUMBERED_LINES - 1).join("\n"),
  ].slice(0, lines.length);
  const starter = host.summary.value.settings.add_bos ? `{{- bos_token }}\n${STARTER}` : STARTER;
  const [wasEmpty, setWasEmpty] = useState(false);
  function markSelection(): void {
    const { selectionStart: start = 0, selectionEnd: end = 0 } =
      box.current?.querySelector("textarea") ?? {};
    setWasEmpty(start === end);
    if (start === end) return;
    const marked = `{% generation %}${text.slice(start, end)}{% endgeneration %}`;
    onDraft({ ...draft, text: text.slice(0, start) + marked + text.slice(end) });
  }
  const closeUnlessRetyped = () => host.chat.peek().draft?.text === text && onDraft(null);
  return (
    <div class="section fill">
      <div class="line flow">
        <span class="caption grow">Template: {name}</span>
        {!host.summary.value.read_only && (
          <button
            type="button"
            class="primary"
            disabled={Boolean(frozen) || present === null}
            title={frozen ?? undefined}
            onClick={() => action.run("set_template", { name, text, chat }, closeUnlessRetyped)}
          >
            {isOutdated ? "Overwrite" : "Apply"}
          </button>
        )}
        <button type="button" onClick={() => action.clearing(onDraft)(null)}>
          Discard
        </button>
      </div>
      {isOutdated && (
        <Refusal of={{ error: failure(OUTDATED) }}>
          <button type="button" onClick={() => onDraft({ name, text: present, base: present })}>
            Start again from it
          </button>
        </Refusal>
      )}
      <Refusal of={action} />
      {!text.trim() && (
        <div>
          <button type="button" onClick={() => onDraft({ ...draft, text: starter })}>
            Start from an example
          </button>
        </div>
      )}
      {text.trim() && !/\{%[-+]?\s*generation\b/.test(text) && (
        <div class="line flow">
          <button type="button" onClick={markSelection}>
            Mark as the assistant's
          </button>
          <span role="status" class="muted fine">
            {wasEmpty ? "Nothing is selected. " : ""}Select what writes a reply and its end, to
            train on replies alone.
          </span>
        </div>
      )}
      <div ref={box} class="editor">
        <div class="sheet mono">
          {/* An unseen copy of each line wraps as the text does, and so places its number. */}
          <div aria-hidden="true" class="gutter">
            {numbered.map((line, at) => (
              <div key={at} data-line={at + 1} class={at + 1 === props.errorLine ? "error" : ""}>
                {line}
              </div>
            ))}
          </div>
          <Area
            label="Chat template"
            value={text}
            onInput={action.clearing((typed) => onDraft({ ...draft, text: typed }))}
          />
        </div>
      </div>
    </div>
  );
}
