import type { Signal } from "@preact/signals";
import { useHost } from "../host/context";
import { useAction } from "../protocol/useAction";
import { Answer } from "../ui/Answer";
import { Line } from "../ui/controls";
import { wholeNumber } from "../ui/format";
import { NotANumber } from "../ui/Refusal";
import { Progress } from "../ui/Working";

/** Appends the tokens of a typed source, or without one, those of the other side of a diff. */
export function TakeTokens(props: { source?: Signal<string>; onTaken?(): void }) {
  const { source } = props;
  const { amounts, frozen } = useHost();
  const action = useAction();
  const n = wholeNumber(amounts.take.value);
  const canTake = !frozen.value && !Number.isNaN(n);
  function take(): void {
    if (!canTake || action.running) return;
    action.run("take_tokens", { source: source ? source.value : null, n }, props.onTaken);
  }
  const typeInto = (box: Signal<string>) =>
    action.clearing((text: string) => {
      box.value = text;
    });
  return (
    <div class="stack">
      <div class="line flow">
        {source && (
          <Line
            label="Tokenizer to take tokens from"
            class="grow mono"
            placeholder="Hub name, folder or file of a tokenizer"
            value={source.value}
            onInput={typeInto(source)}
            onEnter={take}
          />
        )}
        <span>At most</span>
        <Line
          label="Tokens to take"
          class="short"
          placeholder="all"
          value={amounts.take.value}
          onInput={typeInto(amounts.take)}
          onEnter={take}
        />
        <button
          type="button"
          class="primary"
          disabled={!canTake}
          title={frozen.value ?? undefined}
          aria-disabled={action.running}
          onClick={take}
        >
          Take tokens
        </button>
      </div>
      <NotANumber typed={amounts.take.value} />
      {action.work && <Progress label="Taking tokens" work={action.work} onStop={action.stop} />}
      <Answer of={action} />
    </div>
  );
}
