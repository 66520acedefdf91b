import { useState } from "preact/hooks";
import { useHost } from "../../host/context";
import { useRead } from "../../protocol/useRead";
import { Line, Pane, Select } from "../../ui/controls";
import { number, wholeNumber } from "../../ui/format";
import { NotANumber, Refusal } from "../../ui/Refusal";
import { Counts } from "../playground/Counts";
import { Trace } from "../playground/Trace";
import { usePaging } from "../playground/usePaging";
import { ScanPane } from "./ScanPane";

export function DatasetView() {
  const { row, summary } = useHost();
  const info = useRead("dataset_info", {});
  const [chosen, setChosen] = useState<string | null>(null);
  const [typed, setTyped] = useState<string | null>(null);
  const split = chosen ?? info.data?.default;
  const size = info.data?.splits.find(({ name }) => name === split)?.rows ?? null;
  const index = row.value;
  const [start, setStart] = usePaging([split, index]);
  const answer = useRead("dataset_row", split === undefined ? null : { split, index, start });
  const last = (size ?? Number.POSITIVE_INFINITY) - 1;
  const typedRow = wholeNumber(typed ?? "") ?? index;
  const go = (to: number) => {
    row.value = Math.max(0, Math.min(to, last));
    setTyped(null);
  };
  return (
    <>
      <div class="toolbar">
        <strong>{summary.value.name}</strong>
        <span class="muted grow">{answer.data?.reading}</span>
        {info.data && split && (
          <Select
            label="Split"
            options={info.data.splits.map(({ name }) => [name, name])}
            value={split}
            onChange={(name) => {
              setChosen(name);
              go(0);
            }}
          />
        )}
        <button
          type="button"
          aria-label="Previous row"
          aria-disabled={index === 0}
          onClick={() => go(index - 1)}
        >
          ←
        </button>
        <Line
          label="Row"
          class="short"
          value={typed ?? String(index)}
          onInput={setTyped}
          onEnter={() => Number.isNaN(typedRow) || go(typedRow)}
        />
        <button
          type="button"
          aria-label="Next row"
          aria-disabled={index >= last}
          onClick={() => go(index + 1)}
        >
          →
        </button>
        <span class="muted">{size === null ? "of a stream" : `of ${number(size)} rows`}</span>
      </div>
      <NotANumber typed={typed ?? ""} />
      <div class="split">
        <Pane label="Row" class="pane" busy={answer.stale}>
          <Refusal of={info.error ? info : answer} />
          {answer.data && <Counts counts={answer.data.trace.counts} />}
          {answer.data && <Trace trace={answer.data.trace} onPage={setStart} />}
        </Pane>
        {split !== undefined && <ScanPane key={split} split={split} row={index} onRow={go} />}
      </div>
    </>
  );
}
