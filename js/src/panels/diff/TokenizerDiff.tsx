import { useState } from "preact/hooks";
import { useHost } from "../../host/context";
import type { DiffRow } from "../../protocol/generated";
import { useRead } from "../../protocol/useRead";
import { Entry } from "../../table/Entry";
import { type Column, type Cursor, Grid } from "../../table/Grid";
import { useFolding } from "../../table/useFolding";
import { usePages } from "../../table/usePages";
import { Line, Segmented } from "../../ui/controls";
import { count, number } from "../../ui/format";
import { Glyphs } from "../../ui/Glyphs";
import { Refusal } from "../../ui/Refusal";
import { Editing } from "../Editing";
import { AREAS, type Area, DiffDetail, Value } from "./DiffDetail";
import { Surgery } from "./Surgery";

const TONES = { identical: "good", "same-ids": "", extended: "", incompatible: "warning" };

export function TokenizerDiff() {
  const { client } = useHost();
  const summary = useRead("diff_summary", {});
  const [wanted, setWanted] = useState<Area | null>(null);
  const [hasEdited, setHasEdited] = useState(false);
  const [query, setQuery] = useState("");
  const [cursor, setCursor] = useState<Cursor | null>(null);
  const { unfolded, isOpen, ...folding } = useFolding<DiffRow>();
  const counts = summary.data?.counts ?? [];
  const area = counts.some(([name]) => name === wanted) ? wanted : null;
  const rows = usePages(
    JSON.stringify([area, query]),
    (start) => client.request("diff_page", { area, query, unfolded, start }),
    null,
    unfolded.join(),
  );
  const total = counts.reduce((sum, [, amount]) => sum + amount, 0);
  const chosen = cursor && rows.at(cursor.index);
  const columns: Array<Column<DiffRow>> = [
    { name: "change", class: "large muted lead", cell: (row) => AREAS[row.area][0] },
    {
      name: "what",
      class: "wider",
      cell: (row) =>
        row.flags || row.size > 1 ? (
          <Entry row={row} text={row.subject} open={isOpen(row)} />
        ) : (
          <Glyphs text={row.subject} />
        ),
    },
    {
      name: "flags",
      class: "flags muted",
      cell: (row) => row.flags && (row.flags.join(", ") || "none"),
    },
    { name: "before", class: "wide value", cell: (row) => <Value row={row} when="before" /> },
    { name: "after", class: "wide value", cell: (row) => <Value row={row} when="after" /> },
  ];
  return (
    <Editing hidesHeader={!hasEdited}>
      <div class="header scrolling" aria-busy={summary.stale}>
        <div class="line flow">
          {summary.data && (
            <span class={`pill ${TONES[summary.data.verdict]}`}>{summary.data.verdict}</span>
          )}
          <strong class="wrap">{summary.data?.names.join(" → ") ?? "Comparing…"}</strong>
          {summary.data && <span class="muted">{count(total, "difference")}</span>}
        </div>
        <div class="muted">{summary.data?.overview.join(" ")}</div>
        {summary.data && <Surgery diff={summary.data} onTaken={() => setHasEdited(true)} />}
      </div>
      <div class="toolbar">
        <Line
          search
          label="Search the differences"
          class="search mono"
          placeholder="Search a token or name"
          value={query}
          onInput={(text) => {
            setQuery(text);
            setCursor(null);
          }}
        />
        {counts.length > 1 && (
          <Segmented<Area | null>
            label="Show"
            options={[
              [null, "All"],
              ...counts.map(([name, amount]): [Area, string] => [
                name,
                `${AREAS[name][1]} ${number(amount)}`,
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
      <Refusal of={summary.error ? summary : rows} />
      <div class="split differences">
        <Grid
          label="Differences"
          rows={rows}
          columns={columns}
          cursor={cursor}
          onCursor={(index) => setCursor({ index })}
          isSelected={(_, index) => index === cursor?.index}
          {...folding}
          empty={query ? "No difference mentions that." : "These tokenizers behave the same."}
        />
        {chosen && chosen.size === 1 && <DiffDetail row={chosen} onClose={() => setCursor(null)} />}
      </div>
    </Editing>
  );
}
