import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { useHost } from "../../host/context";
import type { BatchRow } from "../../protocol/generated";
import { useRead } from "../../protocol/useRead";
import { type Column, Grid } from "../../table/Grid";
import { usePages } from "../../table/usePages";
import { ROW_HEIGHT } from "../../table/useScroller";
import { Area, Section } from "../../ui/controls";
import { count } from "../../ui/format";
import { Glyphs } from "../../ui/Glyphs";
import { Copy, Output } from "./Output";
import { usePaging } from "./Pager";
import { Trace } from "./Trace";

const BATCH_ROWS_ON_SHOW = 4;
const COLUMNS: Array<Column<BatchRow>> = [
  { name: "row", class: "small number", cell: (row) => row.index },
  { name: "tokens", class: "small number", cell: (row) => row.tokens },
  { name: "text", class: "wide", cell: (row) => <Glyphs prose text={row.text} /> },
];

export function IdsMode({ modes }: { modes: JSX.Element }) {
  const { pastedIds } = useHost();
  const [row, setRow] = useState(0);
  const input = useMemo(() => ({ ids: pastedIds.value, row }), [pastedIds.value, row]);
  const [start, setStart] = usePaging(input);
  const answer = useRead("decode", input.ids.trim() ? { input, start } : null);
  const { data } = answer;
  const source = { ids: input };
  return (
    <>
      <div class="toolbar">{modes}</div>
      <div class="split inputs">
        <div class="pane">
          <Area
            label="Ids"
            class="fill mono"
            placeholder="Ids or a batch, as Python, numpy or torch prints them"
            value={input.ids}
            onInput={(ids) => {
              pastedIds.value = ids;
              setRow(0);
            }}
          />
        </div>
        <Output
          answer={answer}
          trace={data?.trace}
          source={source}
          hint="Paste ids to see their tokens."
        >
          {data && (
            <>
              {data.rows > 1 && <Batch {...input} size={data.rows} onRow={setRow} />}
              <Trace trace={data.trace} onPage={setStart} />
              <Section title="Decoded">
                <div class="source">
                  <Glyphs prose text={data.text} />
                </div>
              </Section>
              <Section title="Without special tokens">
                <div class="source">
                  <Glyphs prose text={data.text_without_special} />
                </div>
                <div>
                  <Copy source={source} what="text_without_special">
                    Copy without them
                  </Copy>
                </div>
              </Section>
            </>
          )}
        </Output>
      </div>
    </>
  );
}

function Batch(props: { ids: string; row: number; size: number; onRow(row: number): void }) {
  const { ids, row, size } = props;
  const { client } = useHost();
  const rows = usePages(ids, (start) => client.request("batch_page", { ids, start }));
  const cursor = useMemo(() => ({ index: row }), [row]);
  const height = (Math.min(size, BATCH_ROWS_ON_SHOW) + 1) * ROW_HEIGHT + 2;
  return (
    <Section title={`Row ${row} of a batch of ${count(size, "row")}`}>
      <div class="split boxed" style={{ flex: `0 0 ${height}px` }}>
        <Grid
          label="Rows of the batch"
          rows={rows}
          columns={COLUMNS}
          cursor={cursor}
          onCursor={props.onRow}
          isSelected={(_, index) => index === row}
          empty=""
        />
      </div>
    </Section>
  );
}
