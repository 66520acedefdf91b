import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import type { Rows } from "./usePages";
import { ROW_HEIGHT, useScroller } from "./useScroller";

export interface Column<Row> {
  name: string;
  /** Sets its width, and whether it shows in a narrow widget. */
  class: string;
  cell(row: Row): ComponentChildren;
  sort?: { order: "ascending" | "descending" | undefined; toggle(): void };
}

export interface Cursor {
  index: number;
  /** It was put there from elsewhere, so show its surroundings. */
  centre?: boolean;
}

/** "extend" selects a range from the last row chosen, and "move" leaves the selection alone. */
export type Gesture = "select" | "extend" | "toggle" | "move";

interface Props<Row> {
  label: string;
  rows: Rows<Row>;
  columns: Array<Column<Row>>;
  cursor: Cursor | null;
  onCursor(index: number, gesture: Gesture): void;
  isSelected(row: Row, index: number): boolean;
  /** For a grid in which several rows can be selected. */
  onSelectAll?(): void;
  /** Returns true if it used the key. */
  onKey?(key: string, row: Row): boolean;
  onClick?(row: Row): void;
  empty: string;
}

export function Grid<Row>(props: Props<Row>) {
  const { rows, columns, cursor, onCursor } = props;
  const total = rows.total ?? 0;
  const scroller = useScroller(total);
  const id = useId();
  const first = Math.floor(scroller.top / ROW_HEIGHT);
  const stop = Math.min(total, Math.ceil((scroller.top + (scroller.height || 400)) / ROW_HEIGHT));
  const indexes = Array.from({ length: Math.max(0, stop - first) }, (_, at) => first + at);
  const revealed = useRef<Cursor | null>(null);

  useLayoutEffect(() => scroller.moveTo(0), [rows.query]);
  useLayoutEffect(() => {
    if (!cursor || cursor === revealed.current || rows.stale || !scroller.height) return;
    revealed.current = cursor;
    scroller.reveal(cursor.index, cursor.centre);
  });
  // An answer or a pane may take the room where the cursor was.
  const wasInView = useRef(false);
  useLayoutEffect(() => {
    if (cursor && wasInView.current) scroller.reveal(cursor.index);
  }, [scroller.height]);
  useLayoutEffect(() => {
    wasInView.current = cursor !== null && indexes.includes(cursor.index);
  });
  useLayoutEffect(() => rows.need(first, Math.max(first, stop - 1)));

  function onKeyDown(event: KeyboardEvent): void {
    if (event.target !== event.currentTarget || !total) return;
    const at = cursor?.index ?? first - 1;
    const page = Math.max(1, Math.floor(scroller.height / ROW_HEIGHT) - 1);
    const moves: Record<string, number> = {
      ArrowDown: at + 1,
      ArrowUp: at - 1,
      PageDown: at + page,
      PageUp: at - page,
      Home: 0,
      End: total - 1,
    };
    const to = moves[event.key];
    const row = rows.at(at);
    const withControl = event.ctrlKey || event.metaKey;
    if (to !== undefined) {
      const keepsSelection = withControl && props.onSelectAll && event.key.startsWith("Arrow");
      const unshifted = keepsSelection ? "move" : "select";
      onCursor(Math.max(0, Math.min(to, total - 1)), event.shiftKey ? "extend" : unshifted);
    } else if (withControl && event.key.toLowerCase() === "a") props.onSelectAll?.();
    else if (event.key === " " && props.onSelectAll && row) onCursor(at, "toggle");
    else if (!row || !props.onKey?.(event.key, row)) return;
    event.preventDefault();
  }

  function drawRow(index: number) {
    const row = rows.at(index);
    const onClick = (event: MouseEvent) => {
      const unshifted = event.ctrlKey || event.metaKey ? "toggle" : "select";
      onCursor(index, event.shiftKey ? "extend" : unshifted);
      if (row) props.onClick?.(row);
    };
    return (
      // biome-ignore lint/a11y/useKeyWithClickEvents: the grid handles the keys
      <div
        key={index}
        id={`${id}-${index}`}
        role="row"
        class={index === cursor?.index ? "row cursor" : "row"}
        aria-rowindex={index + 2}
        aria-selected={row ? props.isSelected(row, index) : false}
        onClick={onClick}
      >
        {columns.map((column) => (
          <div key={column.name} role="gridcell" class={column.class}>
            {row ? column.cell(row) : <span class="skeleton" />}
          </div>
        ))}
      </div>
    );
  }

  const hasCursor = cursor && indexes.includes(cursor.index);
  return (
    <div class="grid-frame">
      <div
        ref={scroller.ref}
        role="grid"
        class="grid"
        tabIndex={0}
        aria-label={props.label}
        aria-rowcount={total + 1}
        aria-multiselectable={Boolean(props.onSelectAll)}
        aria-busy={rows.stale}
        aria-activedescendant={hasCursor ? `${id}-${cursor.index}` : undefined}
        onKeyDown={onKeyDown}
      >
        <div role="rowgroup" class="viewport">
          <div role="row" class="row head" aria-rowindex={1}>
            {columns.map((column) => (
              <Head key={column.name} column={column} />
            ))}
          </div>
          <div
            class="rows"
            style={{ transform: `translateY(${first * ROW_HEIGHT - scroller.top}px)` }}
          >
            {indexes.map(drawRow)}
          </div>
        </div>
        <div style={{ height: `${scroller.barRange}px` }} />
      </div>
      {!total && !rows.error && <p class="empty">{rows.stale ? "Loading…" : props.empty}</p>}
    </div>
  );
}

function Head<Row>({ column: { name, sort, class: kind } }: { column: Column<Row> }) {
  return (
    <div role="columnheader" class={kind} aria-sort={sort?.order}>
      {sort ? (
        <button type="button" class="plain" title={`Sort by ${name}`} onClick={sort.toggle}>
          {name}
          {sort.order && <span aria-hidden="true">{sort.order === "ascending" ? " ↑" : " ↓"}</span>}
        </button>
      ) : (
        name
      )}
    </div>
  );
}
