import { useState } from "preact/hooks";
import { useHost } from "../host/context";
import type { DiffRow } from "../protocol/generated";
import { useRead } from "../protocol/useRead";
import { type Column, type Cursor, Grid } from "../table/Grid";
import { usePages } from "../table/usePages";
import { Pane, Section, Segmented } from "../ui/controls";
import { count, number } from "../ui/format";
import { Glyphs } from "../ui/Glyphs";
import { Refusal } from "../ui/Refusal";

type Area = DiffRow["area"];
const NAMES_A_TOKEN: Area[] = ["renamed", "roles"];

function Value({ area, text }: { area: Area; text: string | null }) {
  if (text === null) return <span class="muted">–</span>;
  return NAMES_A_TOKEN.includes(area) ? <Glyphs text={text} /> : <bdi class="mono">{text}</bdi>;
}

const COLUMNS: Array<Column<DiffRow>> = [
  { name: "change", class: "medium muted lead", cell: (row) => row.area },
  { name: "what", class: "wide", cell: (row) => <Glyphs text={row.subject.slice(0, 200)} /> },
  { name: "before", class: "wide", cell: (row) => <Value area={row.area} text={row.before} /> },
  { name: "after", class: "wide", cell: (row) => <Value area={row.area} text={row.after} /> },
];

export function TokenizerDiff() {
  const { client } = useHost();
  const overview = useRead("diff_summary", {});
  const [wanted, setWanted] = useState<Area | null>(null);
  const [cursor, setCursor] = useState<Cursor | null>(null);
  const counts = overview.data?.counts ?? [];
  const area = counts.some(([name]) => name === wanted) ? wanted : null;
  const rows = usePages(area ?? "", (start) => client.request("diff_page", { area, start }));
  const total = counts.reduce((sum, [, amount]) => sum + amount, 0);
  const row = cursor && rows.at(cursor.index);
  return (
    <>
      <div class="toolbar">
        <strong>{overview.data?.names.join(" → ") ?? "Comparing…"}</strong>
        {overview.data && <span class="muted total">{count(total, "difference")}</span>}
        {counts.length > 1 && (
          <Segmented<Area | null>
            label="Show"
            options={[
              [null, "All"],
              ...counts.map(([name, amount]): [Area, string] => [
                name,
                `${name} ${number(amount)}`,
              ]),
            ]}
            value={area}
            onChange={(next) => {
              setWanted(next);
              setCursor(null);
            }}
          />
        )}
      </div>
      <Refusal of={overview} />
      <div class="split">
        <Grid
          label="Differences"
          rows={rows}
          columns={COLUMNS}
          cursor={cursor}
          onCursor={(index) => setCursor({ index })}
          isSelected={(_, index) => index === cursor?.index}
          empty="These tokenizers behave the same."
        />
        {row && <Detail row={row} />}
      </div>
    </>
  );
}

function Detail({ row }: { row: DiffRow }) {
  return (
    <Pane label="The difference in full" class="pane side broad">
      <Section title={row.area}>
        <Glyphs text={row.subject} />
      </Section>
      {row.lines.length ? (
        <pre>
          {row.lines.map((line, at) => {
            const Tag = line[0] === "-" ? "del" : line[0] === "+" ? "ins" : "span";
            return <Tag key={at}>{`${line}\n`}</Tag>;
          })}
        </pre>
      ) : (
        (["before", "after"] as const).map((when) => (
          <Section key={when} title={when}>
            <Value area={row.area} text={row[when]} />
          </Section>
        ))
      )}
    </Pane>
  );
}
