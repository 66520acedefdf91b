import { useMemo } from "preact/hooks";
import { useHost } from "../../host/context";
import { download } from "../../host/transfer";
import type { Filter } from "../../protocol/generated";
import { useAction } from "../../protocol/useAction";
import { useRead } from "../../protocol/useRead";
import { count, number } from "../../ui/format";
import { Refusal } from "../../ui/Refusal";

/** Lets the rows of a search go first. */
const COUNT_DELAY_MS = 150;

/** The first and last id of each run, so that all of a vocabulary is one pair. */
function runsOf(ids: number[]): Array<[number, number]> {
  const runs: Array<[number, number]> = [];
  for (const id of new Float64Array(new Set(ids)).sort()) {
    const last = runs.at(-1);
    if (last?.[1] === id - 1) last[1] = id;
    else runs.push([id, id]);
  }
  return runs;
}

/** `filter` is null when every row is on show. */
export function SelectionBar({ filter }: { filter: Filter | null }) {
  const host = useHost();
  const ids = host.selected.value;
  const selected = useMemo(() => runsOf(ids), [ids]);
  const hidden = useRead("vocab_hidden", filter && { filter, selected }, { delay: COUNT_DELAY_MS });
  const exporting = useAction();
  return (
    <>
      <Refusal of={exporting} />
      <div role="group" aria-label="Selection" class="toolbar footer">
        <span role="status" class="grow">
          {count(ids.length, "token")} selected
          {!hidden.stale && hidden.data ? `, ${number(hidden.data)} hidden by the filter` : ""}
        </span>
        <button
          type="button"
          class="link"
          aria-disabled={exporting.running}
          onClick={() =>
            exporting.run("selection_export", { selected }, (csv) => download("selection.csv", csv))
          }
        >
          CSV of the selection
        </button>
        <button
          type="button"
          class="link"
          onClick={() => {
            host.selected.value = [];
          }}
        >
          Clear the selection
        </button>
      </div>
    </>
  );
}
