import { useState } from "preact/hooks";
import { type Search, useHost } from "../../host/context";
import type { Filter } from "../../protocol/generated";
import { useRead } from "../../protocol/useRead";
import { Line, Select } from "../../ui/controls";

const MODES: Array<[Filter["mode"], string]> = [
  ["substring", "Contains"],
  ["exact", "Exact"],
  ["regex", "Regex"],
];
const FIELDS: Array<[NonNullable<Filter["field"]> | "", string]> = [
  ["", "Any form"],
  ["text", "Text only"],
  ["token", "Token only"],
];
const KINDS: Array<[string, string]> = [
  ["", "All kinds"],
  ["normal", "Normal"],
  ["added,special", "Added"],
  ["special", "Special"],
  ["added", "Plain added"],
  ["byte", "Bytes"],
];
const UNTRAINED = "untrained";
const WITH_WEIGHTS: typeof KINDS = [...KINDS, [UNTRAINED, "Untrained"]];

export function SearchControls(props: {
  onChange(changes: Partial<Search>): void;
  onInput(): void;
}) {
  const { query, search, summary } = useHost();
  const { mode, field, kinds, untrained } = search.value;
  const [searching, setSearching] = useState(false);
  useRead("vocab_prepare", searching && !query.value ? {} : null);
  return (
    <>
      <Line
        search
        label="Search tokens"
        class="search mono"
        placeholder="Search text, id or 10-20"
        value={query.value}
        onFocus={() => setSearching(true)}
        onInput={(text) => {
          query.value = text;
          props.onInput();
        }}
      />
      <Select
        label="Match"
        options={MODES}
        value={mode}
        onChange={(to) => props.onChange({ mode: to })}
      />
      <Select
        label="Search in"
        options={FIELDS}
        value={field ?? ""}
        onChange={(to) => props.onChange({ field: to || null })}
      />
      <Select
        label="Kind"
        options={summary.value.model?.has_rows || untrained ? WITH_WEIGHTS : KINDS}
        value={untrained ? UNTRAINED : kinds.join()}
        onChange={(to) =>
          props.onChange({
            untrained: to === UNTRAINED,
            kinds: to && to !== UNTRAINED ? (to.split(",") as Filter["kinds"]) : [],
          })
        }
      />
    </>
  );
}

function describeRange([least, most]: NonNullable<Filter["length"]>): string {
  if (most === null) return `${least}+ bytes`;
  return most === least ? `${least} bytes` : `${least}–${most} bytes`;
}

/** The filters that the charts set, which stay when the charts are put away. */
export function ChartFilters({ onChange }: { onChange(changes: Partial<Filter>): void }) {
  const { script, length } = useHost().search.value;
  if (!script && !length) return null;
  const filters: string[] = [];
  if (script) filters.push(script);
  if (length) filters.push(describeRange(length));
  return (
    <button
      type="button"
      class="chip action"
      title="Clear these filters"
      onClick={() => onChange({ script: null, length: null })}
    >
      {filters.join(", ")} ×
    </button>
  );
}
