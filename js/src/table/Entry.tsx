import { Glyphs, type Spelled } from "../ui/Glyphs";

export interface Foldable {
  key: string;
  /** More than 1 for the row that heads a run. */
  size: number;
  nested: boolean;
}

/** The cell that names a token, or a run of them that unfolds. */
export function Entry({ row, text, open }: { row: Foldable; text: Spelled; open: boolean }) {
  return (
    <span class={row.nested ? "entry nested" : "entry"}>
      {row.size > 1 && (
        <span role="img" class="twisty" aria-label={open ? "unfolded" : "folded"}>
          {open ? "▾" : "▸"}
        </span>
      )}
      <span class="tail">
        <Glyphs text={text} />
      </span>
    </span>
  );
}
