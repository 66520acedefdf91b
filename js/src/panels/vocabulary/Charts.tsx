import type { Filter } from "../../protocol/generated";
import { useRead } from "../../protocol/useRead";
import { Section } from "../../ui/controls";
import { count, number } from "../../ui/format";
import { Histogram } from "../../ui/Histogram";

export function Charts(props: { filter: Filter; onChange(changes: Partial<Filter>): void }) {
  const { filter, onChange } = props;
  const { data, stale } = useRead("vocab_histograms", { filter });
  const longest = (data?.lengths.length ?? 1) - 1;
  const most = data?.scripts[0]?.[1] ?? 1;
  const lengths = (data?.lengths ?? []).map((value, bytes) => {
    const on = filter.length?.[0] === bytes;
    return {
      name: bytes === longest ? `${bytes} bytes or more` : count(bytes, "byte"),
      value,
      on,
      pick: () => onChange({ length: on ? null : [bytes, bytes === longest ? null : bytes] }),
    };
  });
  return (
    <div class="charts" aria-busy={stale}>
      <Section title="Length in bytes">
        <Histogram label="Length" bars={lengths.slice(1)} ends={["1", `${longest || 16}+`]} />
      </Section>
      <Section title="Script">
        <div role="group" aria-label="Script" class="scripts">
          {data?.scripts.map(([script, tokens]) => (
            <button
              key={script}
              type="button"
              aria-pressed={filter.script === script}
              style={{ "--share": `${Math.max(1, (100 * tokens) / most)}%` }}
              onClick={() => onChange({ script: filter.script === script ? null : script })}
            >
              {script} <span class="muted">{number(tokens)}</span>
            </button>
          ))}
        </div>
      </Section>
    </div>
  );
}
