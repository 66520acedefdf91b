import type { Search } from "../../host/context";
import type { VocabRow } from "../../protocol/generated";
import type { Column } from "../../table/Grid";
import { RolePills } from "../../ui/controls";
import { number } from "../../ui/format";
import { Glyphs } from "../../ui/Glyphs";

type VocabColumn = Column<VocabRow>;

const unlessHole = (draw: VocabColumn["cell"]) => (row: VocabRow) =>
  row.kind === "hole" ? null : draw(row);

/** Numbered special tokens differ at their end, so that is the part to keep. */
const cutting = (row: VocabRow) => (row.kind === "special" ? "tail" : "");

export function vocabColumns(
  { sort, descending }: Search,
  onSort: (changes: Partial<Search>) => void,
  hasScores: boolean,
  hasCounts: boolean,
): VocabColumn[] {
  const sortBy = (key: Search["sort"]): VocabColumn["sort"] => ({
    order: sort !== key ? undefined : descending ? "descending" : "ascending",
    // The commonest tokens are what one looks for first.
    toggle: () => onSort({ sort: key, descending: sort === key ? !descending : key === "count" }),
  });
  const score: VocabColumn = {
    name: "score",
    class: "small number",
    cell: (row) => row.score?.toFixed(2),
    sort: sortBy("score"),
  };
  const count: VocabColumn = {
    name: "count",
    class: "medium number",
    cell: (row) => (row.count === null ? "" : number(row.count)),
    sort: sortBy("count"),
  };
  return [
    { name: "id", class: "id", cell: (row) => row.id ?? "–", sort: sortBy("id") },
    {
      name: "text",
      class: "wide",
      sort: sortBy("text"),
      cell: (row) =>
        row.kind === "hole" ? (
          <span class="muted">no token has this id</span>
        ) : (
          <span class={cutting(row)}>
            <Glyphs text={row.text} marks={row.text_marks} />
          </span>
        ),
    },
    {
      name: "token",
      class: "wide muted stored",
      cell: unlessHole((row) => (
        <span class={cutting(row)}>
          <Glyphs text={row.token} marks={row.token_marks} />
        </span>
      )),
    },
    {
      name: "bytes",
      class: "small number",
      cell: unlessHole((row) => row.length),
      sort: sortBy("length"),
    },
    ...(hasScores ? [score] : []),
    ...(hasCounts ? [count] : []),
    {
      name: "kind",
      class: "medium muted optional",
      cell: (row) => (row.roles.length ? <RolePills roles={row.roles} /> : row.kind),
    },
  ];
}
