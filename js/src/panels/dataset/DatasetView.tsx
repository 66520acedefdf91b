import { useState } from "preact/hooks";
import { useHost } from "../../host/context";
import type { DatasetInfo, ScanOptions } from "../../protocol/generated";
import { useRead } from "../../protocol/useRead";
import { Notes } from "../../ui/Answer";
import { Line, Pane, Section, Segmented, Select } from "../../ui/controls";
import { EncodingSelect } from "../../ui/EncodingSelect";
import { number, wholeNumber } from "../../ui/format";
import { Glyphs } from "../../ui/Glyphs";
import { NotANumber, Refusal } from "../../ui/Refusal";
import { Counts } from "../playground/Counts";
import { LossLegend, LossSwitch, useScore } from "../playground/Loss";
import { usePaging } from "../playground/Pager";
import { Trace } from "../playground/Trace";
import { LayoutPicker } from "./LayoutPicker";
import { ScanPane } from "./ScanPane";

export function DatasetView() {
  const { row, summary } = useHost();
  const [asked, setAsked] = useState<ScanOptions | null>(null);
  const [typed, setTyped] = useState<string | null>(null);
  const known = useRead("dataset_info", { options: asked });
  const info = known.data;
  const change = (changes: Partial<ScanOptions>) =>
    info && setAsked({ ...info.options, ...changes });
  const isReadable = info && !info.problem;
  const size = info?.splits.find(({ name }) => name === info.options.split)?.rows ?? null;
  const index = row.value;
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
        <span class="muted grow">{!info?.layouts.length && info?.description}</span>
        {info?.options.split && info.splits.length > 0 && (
          <Select
            label="Split"
            options={info.splits.map(({ name }) => [name, name])}
            value={info.options.split}
            onChange={(split) => {
              change({ split });
              go(0);
            }}
          />
        )}
        {info?.is_file && (
          <EncodingSelect
            value={info.options.encoding}
            onChange={(encoding) => change({ encoding })}
          />
        )}
        {isReadable && (
          <>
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
            {!info.is_file && (
              <span class="muted">{size === null ? "of a stream" : `of ${number(size)} rows`}</span>
            )}
          </>
        )}
      </div>
      {info && info.layouts.length > 0 && <LayoutPicker info={info} onChange={change} />}
      {info && info.remarks.length > 0 && (
        <div class="toolbar muted fine">{info.remarks.join(" ")}</div>
      )}
      <NotANumber typed={typed ?? ""} />
      <Refusal of={known}>
        {asked && (
          <button type="button" onClick={() => setAsked(null)}>
            Go back
          </button>
        )}
      </Refusal>
      {info?.problem && (
        <Pane label="Row" class="pane">
          <Notes quiet notes={[`${info.problem} Choose above how to read the rows.`]} />
        </Pane>
      )}
      {isReadable && (
        <div class="split">
          <RowPane info={info} index={index} />
          <ScanPane
            key={info.options.split}
            info={info}
            row={index}
            onRow={go}
            onMaxLength={(length) => change({ max_length: length })}
          />
        </div>
      )}
    </>
  );
}

function RowPane({ info, index }: { info: DatasetInfo; index: number }) {
  const { options, parts } = info;
  const [chosen, setChosen] = useState("");
  const part = parts.includes(chosen) ? chosen : (parts[0] ?? null);
  const [start, setStart] = usePaging([options, index, part]);
  const answer = useRead("dataset_row", { options, index, part, start });
  const values = useRead("dataset_values", answer.error ? { options, index } : null);
  const scoring = useScore({ row: { options, index, part }, start });
  const trace = scoring.fresh?.trace ?? answer.data;
  return (
    <Pane label="Row" class="pane" busy={answer.stale}>
      {part && (
        <div class="line">
          <Segmented
            label="Part"
            options={parts.map((name): [string, string] => [name, name])}
            value={part}
            onChange={setChosen}
          />
        </div>
      )}
      <Refusal of={answer} />
      {values.data?.map(([name, value]) => (
        <Section key={name} title={name}>
          <div class="source">
            <Glyphs prose text={value} />
          </div>
        </Section>
      ))}
      {answer.data && (
        <div class="line flow">
          <Counts counts={answer.data.counts} />
          <LossSwitch />
        </div>
      )}
      {/* Above the tokens: a click on a fault leads here, and a row may fill the pane. */}
      {answer.data && <Notes notes={answer.data.notes} />}
      {answer.data && <LossLegend of={scoring} isMasked={"trained" in answer.data.counts} />}
      {trace && <Trace trace={{ ...trace, notes: [] }} onPage={setStart} />}
    </Pane>
  );
}
