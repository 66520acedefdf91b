import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { useHost } from "../../host/context";
import { failure } from "../../protocol/client";
import type { Failure, Filter, VocabRow } from "../../protocol/generated";
import type { Cursor, Gesture } from "../../table/Grid";
import type { Rows } from "../../table/usePages";

/** The cursor is a position among the rows of one query. The selection is ids, shared with Python. */
export function useSelection(rows: Rows<VocabRow>, filter: Filter, rowsAreIds: boolean) {
  const { selected, client } = useHost();
  const [placed, setPlaced] = useState<(Cursor & { query: string; gesture: Gesture }) | null>(null);
  const [error, setError] = useState<Failure | null>(null);
  const memory = useRef({ anchor: 0, applied: placed }).current;
  const cursor = placed?.query === rows.query ? placed : null;
  const row = cursor ? rows.at(cursor.index) : undefined;

  // The cursor may land on a row that has not been fetched yet, so this waits for it.
  useLayoutEffect(() => {
    if (!cursor || !row || memory.applied === cursor) return;
    if (memory.applied?.query !== cursor.query) memory.anchor = cursor.index;
    memory.applied = cursor;
    setError(null);
    if (cursor.gesture === "extend") {
      const [start, last] = [Math.min, Math.max].map((end) => end(memory.anchor, cursor.index));
      client.request("vocab_ids", { filter, start: start ?? 0, stop: (last ?? 0) + 1 }).then(
        (ids) => {
          if (memory.applied === cursor) selected.value = ids;
        },
        (problem) => setError(failure(problem)),
      );
      return;
    }
    memory.anchor = cursor.index;
    const others = selected.value.filter((id) => id !== row.id);
    if (cursor.gesture === "select") selected.value = [row.id];
    else selected.value = others.length < selected.value.length ? others : [...others, row.id];
  });

  // One token chosen elsewhere, such as in a linked playground, comes into view.
  useLayoutEffect(() => {
    const [id, ...others] = selected.value;
    const isOwnDoing = cursor && (cursor.index === id || memory.applied !== cursor);
    if (id === undefined || others.length || isOwnDoing || !rowsAreIds) return;
    memory.anchor = id;
    memory.applied = { index: id, gesture: "select", centre: true, query: rows.query };
    setPlaced(memory.applied);
  }, [selected.value]);

  const ids = useMemo(() => new Set(selected.value), [selected.value]);
  return {
    cursor,
    ids,
    error,
    shown: row && ids.has(row.id) ? row.id : selected.value.at(-1),
    onCursor: (index: number, gesture: Gesture) => setPlaced({ index, gesture, query: rows.query }),
    moveTo: (index: number, under: Filter) =>
      setPlaced({ index, gesture: "select", centre: true, query: JSON.stringify(under) }),
    clear() {
      selected.value = [];
    },
  };
}
