import { useState } from "preact/hooks";
import { useHost } from "../../host/context";
import type { Scan } from "../../protocol/generated";
import { Line, Section } from "../../ui/controls";
import { count, number, wholeNumber } from "../../ui/format";
import { Histogram } from "../../ui/Histogram";
import { NotANumber } from "../../ui/Refusal";

const MOST_BARS = 24;
const TICK_EVERY = 6;

export function Lengths(props: {
  lengths: Scan["lengths"];
  /** Where the rows are cut now. */
  applied: number | null;
  /** Left out for a trainer's batches, which are cut already. */
  onApply?: ((length: number | null) => void) | undefined;
}) {
  const { lengths, applied, onApply } = props;
  const { settings } = useHost().summary.value;
  const [typed, setTyped] = useState(String(applied ?? settings.model_max_length ?? ""));
  const limit = wholeNumber(typed) ?? Number.NaN;
  const rowsWith = (test: (length: number) => boolean) =>
    lengths.reduce((sum, [length, rows]) => sum + (test(length) ? rows : 0), 0);
  const longest = lengths.at(-1)?.[0] ?? 0;
  const width = Math.max(1, Math.ceil((longest + 1) / MOST_BARS));
  const bars = Array.from({ length: Math.floor(longest / width) + 1 }, (_, at) => {
    const least = at * width;
    const most = least + width - 1;
    return {
      name: `${least} to ${most} tokens`,
      value: rowsWith((length) => least <= length && length <= most),
      on: rowsWith((length) => least <= length && length <= most && length > limit) > 0,
      tick: at % TICK_EVERY === 0 ? number(least) : undefined,
    };
  });
  const cut = rowsWith((length) => length > limit);
  const share = (100 * cut) / rowsWith(() => true);
  return (
    <Section title={`Length, up to ${count(longest, "token")}`}>
      <div class="cutting">
        <Histogram
          label="Lengths"
          bars={bars}
          units={["rows", "tokens"]}
          onPick={(_, last) => setTyped(String((last + 1) * width - 1))}
        />
      </div>
      <div class="line flow">
        <span class="muted">Max</span>
        <Line
          label="Max length"
          class="short"
          placeholder="length"
          value={typed}
          onInput={setTyped}
          onEnter={() => limit > 0 && onApply?.(limit)}
        />
        <span role="status">
          {limit > 0 &&
            `${onApply ? "cuts" : "would cut a further"} ${share.toFixed(1)}% (${count(cut, "row")})`}
        </span>
      </div>
      {onApply && (applied !== null || cut > 0) && (
        <div class="line">
          {limit > 0 && limit !== applied && (
            <button type="button" onClick={() => onApply(limit)}>
              Cut rows there
            </button>
          )}
          {applied !== null && (
            <button type="button" onClick={() => onApply(null)}>
              Stop cutting at {number(applied)}
            </button>
          )}
        </div>
      )}
      <NotANumber typed={typed} />
    </Section>
  );
}
