import { useLayoutEffect, useState } from "preact/hooks";
import type { Filter } from "../../protocol/generated";
import { useRead } from "../../protocol/useRead";
import { Line } from "../../ui/controls";
import { count, number, wholeNumber } from "../../ui/format";
import { Histogram } from "../../ui/Histogram";
import { NotANumber } from "../../ui/Refusal";
import { ChartFilters } from "./SearchControls";

type Range = Filter["length"];

export function Charts(props: { filter: Filter; onChange(changes: Partial<Filter>): void }) {
  const { filter, onChange } = props;
  const { data, stale } = useRead("vocab_histograms", { filter });
  const most = data?.scripts[0]?.[1] ?? 1;
  return (
    <div class="charts">
      <Lengths
        counts={data?.lengths ?? []}
        stale={stale}
        range={filter.length}
        onRange={(length) => onChange({ length })}
      />
      <div class="section">
        <div class="line">
          <span class="caption grow">Script</span>
          <ChartFilters onChange={onChange} />
        </div>
        <div role="group" aria-label="Script" class="scripts" aria-busy={stale}>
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
      </div>
    </div>
  );
}

function rangeOf(typed: string[]): Range | undefined {
  const [least = null, most = null] = typed.map(wholeNumber);
  if (Number.isNaN(least) || Number.isNaN(most)) return undefined;
  return least === null && most === null ? null : [least ?? 0, most];
}

function labelTick(bytes: number, longest: number): string | undefined {
  if (bytes === longest) return `${bytes}+`;
  return bytes % 3 === 1 ? `${bytes}` : undefined;
}

function Lengths(props: {
  counts: number[];
  stale: boolean;
  range: Range;
  onRange(to: Range): void;
}) {
  const { counts, range, onRange } = props;
  const [typed, setTyped] = useState(["", ""]);
  useLayoutEffect(() => {
    if (`${rangeOf(typed)}` !== `${range}`)
      setTyped([`${range?.[0] ?? ""}`, `${range?.[1] ?? ""}`]);
  }, [`${range}`]);

  const longest = counts.length - 1;
  const bars = counts.map((value, bytes) => ({
    name: bytes === longest ? `${bytes} bytes or more` : count(bytes, "byte"),
    value,
    on: range !== null && Math.min(range[0], longest) <= bytes && bytes <= (range[1] ?? longest),
    tick: labelTick(bytes, longest),
  }));
  function onPick(first: number, last: number): void {
    const picked: Range = [first + 1, last + 1 === longest ? null : last + 1];
    onRange(`${picked}` === `${range}` ? null : picked);
  }
  const end = (at: number, label: string, placeholder: string) => (
    <Line
      label={label}
      class="tiny"
      placeholder={placeholder}
      value={typed[at] ?? ""}
      onInput={(text) => {
        const next = typed.with(at, text);
        const wanted = rangeOf(next);
        setTyped(next);
        if (wanted !== undefined) onRange(wanted);
      }}
    />
  );
  return (
    <div class="section">
      <div class="line">
        <span class="caption grow">Length: drag, or type</span>
        {end(0, "Least bytes", "from")}
        {end(1, "Most bytes", "to")}
      </div>
      <div aria-busy={props.stale}>
        <Histogram
          label="Length"
          bars={bars.slice(1)}
          units={["tokens", "bytes"]}
          onPick={onPick}
        />
      </div>
      <NotANumber typed={typed.find((text) => Number.isNaN(wholeNumber(text))) ?? ""} />
      {range && range[1] !== null && range[0] > range[1] && (
        <div class="note quiet">The first length is above the second, so no token fits.</div>
      )}
    </div>
  );
}
