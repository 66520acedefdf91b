import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useHost } from "../../host/context";
import { failure } from "../../protocol/client";
import { useAction } from "../../protocol/useAction";
import { Area } from "../../ui/controls";
import { Refusal } from "../../ui/Refusal";

const MOST_NUMBERED_LINES = 2000;
const OUTDATED = "The template has changed since you began, and this draft lacks that change.";

export function TemplateEditor(props: {
  name: string;
  text: string;
  /** The tokenizer's template now; null while that is being fetched. */
  present: string | null;
  errorLine: number | null;
  onInput(text: string): void;
  onClose(): void;
}) {
  const { name, text, present } = props;
  const [base, setBase] = useState(present);
  const isOutdated = present !== null && base !== present;
  const frozen = useHost().frozen.value;
  const action = useAction();
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => box.current?.querySelector("textarea")?.focus({ preventScroll: true }), []);
  const lines = text.split("\n", MOST_NUMBERED_LINES);
  const longest = Math.max(...lines.map((line) => line.length));
  return (
    <div class="section">
      <div class="line">
        <span class="caption grow">Template: {name}</span>
        <button
          type="button"
          class="primary"
          disabled={Boolean(frozen) || present === null}
          title={frozen ?? undefined}
          onClick={() => action.run("set_template", { name, text }, props.onClose)}
        >
          {isOutdated ? "Overwrite" : "Apply"}
        </button>
        <button type="button" onClick={props.onClose}>
          Discard
        </button>
      </div>
      {isOutdated && (
        <Refusal of={{ error: failure(OUTDATED) }}>
          <button
            type="button"
            onClick={() => {
              setBase(present);
              props.onInput(present);
            }}
          >
            Start again from it
          </button>
        </Refusal>
      )}
      <div ref={box} class="editor" style={{ "--columns": `${longest + 4}ch` }}>
        <div aria-hidden="true" class="gutter">
          {lines.map((_, at) => (
            <div key={at} class={at + 1 === props.errorLine ? "error" : ""}>
              {at + 1}
            </div>
          ))}
        </div>
        <Area
          label="Chat template"
          class="mono"
          rows={Math.max(8, lines.length + 1)}
          value={text}
          onInput={action.clearing(props.onInput)}
        />
      </div>
      <Refusal of={action} />
    </div>
  );
}
