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
import { Refusal } from "../../ui/Refusal";
import { ChartFilters, Charts } from "./Charts";
import { vocabColumns } from "./columns";
import { SearchControls } from "./SearchControls";
import { SelectionBar } from "./SelectionBar";
import { TokenDetail } from "./TokenDetail";
import { keyOf, useSelection } from "./useSelection";

const ALL_ROWS: Partial<Search> = {
  kinds: [],
  script: null,
  length: null,
  sort: "id",
  descending: false,
};

export function VocabTable() {
  const host = useHost();
  const summary = host.summary.value;
  const [charts, setCharts] = useState(false);
  const [jump, setJump] = useState({ text: "", error: "" });
  const [closed, setClosed] = useState<number | undefined>();
  const change = (changes: Partial<Search>) => {
    host.search.value = { ...host.search.value, ...changes };
  };
  const filter: Filter = { ...host.search.value, text: host.query.value };
  const isFiltered = Boolean(filter.text || filter.kinds.length || filter.script || filter.length);
  const isInOrder = !isFiltered && filter.sort === "id" && !filter.descending;
  const first = isInOrder ? host.firstPage.peek() : null;
  const rows = usePages(
    keyOf(filter),
    (start) => host.client.request("vocab_page", { filter, start }),
    first && { ...first, provisional: summary.has_scores },
  );
  const selection = useSelection(rows, filter, summary.can.encode && isInOrder && !host.hasTabs);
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
    setJump({ ...jump, error: isValid ? "" : `Ids run from 0 to ${summary.span - 1}.` });
    if (isValid) goTo(id);
  }

  const jumpError = jump.error ? failure(jump.error) : null;
  const { shown } = selection;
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
          {isFiltered && !rows.error && `${matched} of ${number(summary.size)}`}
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
      {charts && <Charts filter={filter} onChange={change} />}
      <div class="split">
        <Grid
          label="Vocabulary"
          rows={rows}
          columns={vocabColumns(filter, change, summary.has_scores)}
          cursor={selection.cursor}
          onCursor={(index, gesture) => {
            if (gesture === "select") setClosed(undefined);
            selection.onCursor(index, gesture);
          }}
          onSelectAll={selection.selectAll}
          isSelected={(row) => selection.has(row.id)}
          empty={isFiltered ? "No token matches." : "This file names no tokens."}
        />
        {shown !== undefined && shown < summary.span && !isStillClosed(closed, selection.has) && (
          <TokenDetail id={shown} onClose={() => setClosed(shown)} />
        )}
      </div>
      {shown !== undefined && <SelectionBar filter={isFiltered ? filter : null} />}
    </>
  );
}

/** The details stay away while the selection that they were closed on only grows. */
const isStillClosed = (closed: number | undefined, isSelected: (id: number) => boolean) =>
  closed !== undefined && isSelected(closed);
