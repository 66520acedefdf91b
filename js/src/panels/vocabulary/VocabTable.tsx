import { useLayoutEffect, useState } from "preact/hooks";
import { useHost } from "../../host/context";
import { download } from "../../host/transfer";
import { failure } from "../../protocol/client";
import type { Filter, VocabRow } from "../../protocol/generated";
import { useAction } from "../../protocol/useAction";
import { useRead } from "../../protocol/useRead";
import { type Column, Grid } from "../../table/Grid";
import { usePages } from "../../table/usePages";
import { Line, RolePills, Select, Toggle } from "../../ui/controls";
import { count, digitsOf, number } from "../../ui/format";
import { Glyphs } from "../../ui/Glyphs";
import { Refusal } from "../../ui/Refusal";
import { Charts } from "./Charts";
import { TokenDetail } from "./TokenDetail";
import { useSelection } from "./useSelection";

type Options = Omit<Filter, "text">;
const UNFILTERED = {
  kind: null,
  script: null,
  length: null,
  sort: "id",
  descending: false,
} as const;
const MODES: Array<[Filter["mode"], string]> = [
  ["substring", "Contains"],
  ["exact", "Exact"],
  ["regex", "Regex"],
];
const KINDS: Array<[NonNullable<Filter["kind"]> | "", string]> = [
  ["", "All kinds"],
  ["normal", "Normal"],
  ["special", "Special"],
  ["added", "Added"],
  ["byte", "Bytes"],
];

export function VocabTable() {
  const host = useHost();
  const summary = host.summary.value;
  const [options, setOptions] = useState<Options>({ mode: "substring", ...UNFILTERED });
  const [charts, setCharts] = useState(false);
  const [searching, setSearching] = useState(false);
  useRead("vocab_prepare", searching && !host.query.value ? {} : null);
  const [jump, setJump] = useState({ text: "", error: "" });
  const change = (changes: Partial<Options>) => setOptions({ ...options, ...changes });
  const filter: Filter = { text: host.query.value, ...options };
  const isFiltered = Boolean(filter.text || filter.kind || filter.script || filter.length);
  const rows = usePages(
    JSON.stringify(filter),
    (start) => host.client.request("vocab_page", { filter, start }),
    isFiltered ? null : host.firstPage.peek(),
  );
  const rowsAreIds =
    summary.can.encode && !isFiltered && filter.sort === "id" && !filter.descending;
  const selection = useSelection(rows, filter, rowsAreIds && !host.hasTabs);
  const exporting = useAction();

  function goTo(id: number): void {
    // A config file lists only some ids, so its rows are not at their id's position.
    host.query.value = summary.can.encode ? "" : `#${id}`;
    change(UNFILTERED);
    selection.moveTo(summary.can.encode ? id : 0, {
      ...filter,
      ...UNFILTERED,
      text: host.query.value,
    });
  }
  const target = host.targets.Vocabulary.value;
  useLayoutEffect(() => void (target && goTo(target.id)), [target]);

  function onJump(): void {
    const digits = digitsOf(jump.text);
    const isValid = /^\d+$/.test(digits) && Number(digits) < summary.span;
    setJump({ ...jump, error: isValid ? "" : `Ids run from 0 to ${summary.span - 1}.` });
    if (isValid) goTo(Number(digits));
  }

  const sortBy = (key: Filter["sort"]): Column<VocabRow>["sort"] => ({
    order: options.sort !== key ? undefined : options.descending ? "descending" : "ascending",
    toggle: () => change({ sort: key, descending: options.sort === key && !options.descending }),
  });
  const unlessHole = (draw: Column<VocabRow>["cell"]) => (row: VocabRow) =>
    row.kind === "hole" ? null : draw(row);
  const score: Column<VocabRow> = {
    name: "score",
    class: "small number",
    cell: (row) => row.score?.toFixed(2),
    sort: sortBy("score"),
  };
  const columns: Array<Column<VocabRow>> = [
    { name: "id", class: "id", cell: (row) => row.id, sort: sortBy("id") },
    {
      name: "text",
      class: "wide",
      sort: sortBy("text"),
      cell: (row) =>
        row.kind === "hole" ? (
          <span class="muted">no token has this id</span>
        ) : (
          <span class={row.kind === "special" ? "tail" : ""}>
            <Glyphs text={row.text} marks={row.text_marks} />
          </span>
        ),
    },
    {
      name: "token",
      class: "wide muted",
      cell: unlessHole((row) => <Glyphs text={row.token} marks={row.token_marks} />),
    },
    {
      name: "bytes",
      class: "small number",
      cell: unlessHole((r) => r.length),
      sort: sortBy("length"),
    },
    ...(summary.has_scores ? [score] : []),
    {
      name: "kind",
      class: "medium muted optional",
      cell: (row) => (row.roles.length ? <RolePills roles={row.roles} /> : row.kind),
    },
  ];

  const jumpError = jump.error ? failure(jump.error) : null;
  return (
    <>
      <div class="toolbar">
        <Line
          search
          label="Search tokens"
          class="search mono"
          placeholder="Search text, id or 10-20"
          value={filter.text}
          onFocus={() => setSearching(true)}
          onInput={(text) => {
            host.query.value = text;
            setJump({ text: "", error: "" });
          }}
        />
        <Select
          label="Match"
          options={MODES}
          value={options.mode}
          onChange={(mode) => change({ mode })}
        />
        <Select
          label="Kind"
          options={KINDS}
          value={options.kind ?? ""}
          onChange={(kind) => change({ kind: kind || null })}
        />
        <Toggle on={charts} onChange={setCharts}>
          Charts
        </Toggle>
        {(options.script || options.length) && (
          <button
            type="button"
            class="chip action"
            title="Clear these filters"
            onClick={() => change({ script: null, length: null })}
          >
            {[
              options.script,
              options.length &&
                `${options.length[0]}${options.length[1] === null ? "+" : ""} bytes`,
            ]
              .filter(Boolean)
              .join(", ")}{" "}
            ×
          </button>
        )}
        <span class="grow" />
        <span role="status" class="muted">
          {isFiltered &&
            !rows.error &&
            rows.total !== null &&
            `${number(rows.total)} of ${number(summary.size)}`}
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
          title="Download these rows"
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
          columns={columns}
          multiple
          cursor={selection.cursor}
          onCursor={selection.onCursor}
          isSelected={(row) => selection.ids.has(row.id)}
          empty={
            isFiltered
              ? "No token matches."
              : "This file gives no ids. Its tokens are under Special tokens."
          }
        />
        {selection.shown !== undefined && selection.shown < summary.span && (
          <TokenDetail
            id={selection.shown}
            note={selection.ids.size > 1 ? `${count(selection.ids.size, "token")} selected` : ""}
            onClose={selection.clear}
          />
        )}
      </div>
    </>
  );
}
