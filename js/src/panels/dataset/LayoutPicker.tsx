import { useState } from "preact/hooks";
import type { DatasetInfo, LayoutChoice, ScanOptions } from "../../protocol/generated";
import { Check, Select } from "../../ui/controls";

/** One column a slot, with "" for an optional slot that goes without. */
function bySlot({ slots, optional }: LayoutChoice, columns: string[]): string[] {
  const empty = optional.slice(0, Math.max(0, slots.length - columns.length));
  const filled = slots.filter((slot) => !empty.includes(slot));
  return slots.map((slot) => columns[filled.indexOf(slot)] ?? "");
}

export function LayoutPicker(props: {
  info: DatasetInfo;
  onChange(changes: Partial<ScanOptions>): void;
}) {
  const { options, layouts, usable_columns: usable } = props.info;
  const layout = layouts.find(({ name }) => name === options.layout);
  // The kernel hears of the columns only once every slot that needs one has it.
  const [draft, setDraft] = useState<string[] | null>(null);
  const picked = layout ? (draft ?? bySlot(layout, options.columns ?? [])) : [];

  function pick(at: number, name: string): void {
    // A DataFrame's columns may be numbers, which a select makes text of.
    const next = picked.with(at, usable.find((column) => String(column) === name) ?? "");
    setDraft(next);
    const isWhole = layout?.slots.every(
      (slot, n) => next[n] !== "" || layout.optional.includes(slot),
    );
    if (isWhole) props.onChange({ columns: next.filter((column) => column !== "") });
  }
  return (
    <div role="group" aria-label="How to read the rows" class="toolbar">
      <span class="muted">Read as</span>
      <Select
        label="Layout"
        options={[
          ...(layout ? [] : [["", "choose…"] as [string, string]]),
          ...layouts.map(({ name, label }): [string, string] => [name, label]),
        ]}
        value={layout?.name ?? ""}
        onChange={(name) => {
          const next = layouts.find((choice) => choice.name === name)?.name ?? null;
          setDraft(null);
          props.onChange({ layout: next, columns: null, assistant_only_loss: false });
        }}
      />
      {layout?.slots.map((slot, at) => (
        <span key={slot} class="line">
          <span class="muted">{layout.slots.length > 1 ? slot : "from"}</span>
          <Select
            label={`Column of the ${slot}`}
            options={[
              ["", layout.optional.includes(slot) ? "none" : "choose…"],
              ...usable.map((name): [string, string] => [String(name), String(name)]),
            ]}
            value={String(picked[at])}
            onChange={(name) => pick(at, name)}
          />
        </span>
      ))}
      {(options.assistant_only_loss || (props.info.is_chat && layout?.name !== "preference")) && (
        <Check
          on={options.assistant_only_loss}
          onChange={(on) => props.onChange({ assistant_only_loss: on })}
        >
          loss on replies only
        </Check>
      )}
    </div>
  );
}
