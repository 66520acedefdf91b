import { useLayoutEffect, useState } from "preact/hooks";
import { type Search, useHost } from "../../host/context";
import { download } from "../../host/transfer";
import { failure } from "../../protocol/client";
import type { Filter } from "../../protocol/generated";
import { useAction } from "../../protocol/useAction";
import { Grid } from "../../table/Grid";
import { usePages } from "../../table/usePages";
import { Line, Toggle } from "../../ui/controls";
import { number, wholeNumber } from "../../ui/format";
import { Later } from "../../ui/Later";
import { Refusal } from "../../ui/Refusal";
import { vocabColumns } from "./columns";
import { ChartFilters, SearchControls } from "./SearchControls";
import { SelectionBar } from "./SelectionBar";
import { keyOf, useSelection } from "./useSelection";

/** The token on which the details were closed. Selecting all rows picks out none of them. */
type Closed = number | "all" | undefined;

const ALL_ROWS: Partial<Search> = {
  kinds: [],
  script: null,
  length: null,
  untrained: false,
  sort: "id",
  descending: false,
};

export function VocabTable() {
  const host = useHost();
  const summary = host.summary.value;
  const [charts, setCharts] = useState(false);
  const [jump, setJump] = useState({ text: "", error: "" });
  const [closed, setClosed] = useState<Closed>();
  const change = (changes: Partial<Search>) => {
    host.search.value = { ...host.search.value, ...changes };
  };
  const filter: Filter = { ...host.search.value, text: host.query.value };
  const isFiltered = Boolean(
    filter.text || filter.kinds.length || filter.script || filter.length || filter.untrained,
  );
  const isInOrder = !isFiltered && filter.sort === "id" && !filter.descending;
  const hasCounts = summary.corpus > 0;
  const first = isInOrder ? host.firstPage.peek() : null;
  const rows = usePages(
    keyOf(filter),
    (start) => host.client.request("vocab_page", { filter, start }),
    first && { ...first, provisional: summary.has_scores || hasCounts },
    host.counted.value,
  );
  const selection = useSelection(rows, filter, summary.can.encode && isInOrder && !host.hasTabs);
  useLayoutEffect(() => {
    if (closed === "all" && host.selected.value.length < 2) setClosed(undefined);
  }, [host.selected.value]);
  const exporting = useAction();

  function goTo(id: number): void {
    // A config file lists only some ids, so its rows are not at their id's position.
    host.query.value = summary.can.encode ? "" : `#${id}`;
    change(ALL_ROWS);
    setClosed(undefined);
    selection.moveTo(summary.can.encode ? id : 0, { ...host.search.value, text: host.query.value });
  }
  const target = host.targets.Vocabulary.value;
  useLayoutEffect(() => void (target && goTo(target.id)), [target]);

  function onJump(): void {
    const id = wholeNumber(jump.text) ?? Number.NaN;
    const isValid = id < summary.span;
    const range = summary.span
      ? `Ids run from 0 to ${summary.span - 1}.`
      : "This file gives no ids.";
    setJump({ ...jump, error: isValid ? "" : range });
    if (isValid) goTo(id);
  }

  const jumpError = jump.error ? failure(jump.error) : null;
  const { shown } = selection;
  // A config file has rows for tokens without ids, which its size leaves out.
  const all = summary.can.encode ? summary.size : (host.firstPage.value?.total ?? 0);
  const matched = rows.query === keyOf(filter) && !rows.stale ? number(rows.total ?? 0) : "…";
  return (
    <>
      <div class="toolbar">
        <SearchControls onChange={change} onInput={() => setJump({ text: "", error: "" })} />
        <Toggle on={charts} onChange={setCharts}>
          Charts
        </Toggle>
        {!charts && <ChartFilters onChange={change} />}
        <span role="status" class="muted total">
          {isFiltered && !rows.error && `${matched} of ${number(all)}`}
        </span>
        <Line
          label="Go to id"
          class="short"
          placeholder="Go to id"
          value={jump.text}
          onInput={(text) => setJump({ text, error: "" })}
          onEnter={onJump}
        />
        <button
          type="button"
          title="Download the rows that the filter shows"
          aria-disabled={exporting.running}
          onClick={() =>
            exporting.run("vocab_export", { filter }, (csv) => download("vocabulary.csv", csv))
          }
        >
          CSV
        </button>
      </div>
      <Refusal of={{ error: rows.error ?? jumpError ?? exporting.error ?? selection.error }} />
      {charts && <Later draw={({ Charts }) => <Charts filter={filter} onChange={change} />} />}
      <div class="split">
        <Grid
          label="Vocabulary"
          rows={rows}
          columns={vocabColumns(filter, change, summary.has_scores, hasCounts)}
          cursor={selection.cursor}
          onCursor={(index, gesture) => {
            if (gesture === "select") setClosed(undefined);
            selection.onCursor(index, gesture);
          }}
          onSelectAll={() => {
            setClosed("all");
            selection.selectAll();
          }}
          isSelected={(row) => selection.has(row.id)}
          empty={isFiltered ? "No token matches." : "This file names no tokens."}
        />
        {shown !== undefined && shown < summary.span && !isStillClosed(closed, selection.has) && (
          <Later
            draw={({ TokenDetail }) => (
              <TokenDetail id={shown} onGoTo={goTo} onClose={() => setClosed(shown)} />
            )}
          />
        )}
      </div>
      {selection.isOnRowWithoutId && (
        <div role="status" class="toolbar footer muted">
          This file gives that token no id, so it cannot be selected.
        </div>
      )}
      {shown !== undefined && <SelectionBar filter={isFiltered ? filter : null} />}
    </>
  );
}

/** The details stay away while the selection that they were closed on only grows. */
const isStillClosed = (closed: Closed, isSelected: (id: number) => boolean) =>
  closed === "all" || (closed !== undefined && isSelected(closed));
