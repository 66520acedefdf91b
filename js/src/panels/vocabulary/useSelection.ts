import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { useHost } from "../../host/context";
import { failure } from "../../protocol/client";
import type { Failure, Filter, VocabRow } from "../../protocol/generated";
import type { Cursor, Gesture } from "../../table/Grid";
import type { Rows } from "../../table/usePages";

/** Equal filters give equal keys, whatever the order of their fields. */
export const keyOf = (filter: Filter): string => JSON.stringify(filter, Object.keys(filter).sort());

/** The cursor is a position among the rows of one query. The selection is ids, shared with Python. */
export function useSelection(rows: Rows<VocabRow>, filter: Filter, rowsAreIds: boolean) {
  const { selected, client } = useHost();
  const [placed, setPlaced] = useState<(Cursor & { query: string; gesture: Gesture }) | null>(null);
  const [error, setError] = useState<Failure | null>(null);
  // A range runs from `anchor`, and is added to `kept`: what was selected before it began.
  const memory = useRef({ anchor: 0, kept: [] as number[], applied: placed, asked: 0 }).current;
  const cursor = placed?.query === rows.query ? placed : null;
  const row = cursor ? rows.at(cursor.index) : undefined;

  function selectRows(start: number, stop: number, kept: number[]): void {
    const asked = ++memory.asked;
    client.request("vocab_ids", { filter, start, stop }).then(
      (ids) => {
        if (memory.asked === asked) selected.value = [...new Set([...kept, ...ids])];
      },
      (problem) => setError(failure(problem)),
    );
  }

  // The cursor may land on a row that has not been fetched yet, so this waits for it.
  useLayoutEffect(() => {
    if (!cursor || !row || memory.applied === cursor) return;
    const { index, gesture } = cursor;
    if (memory.applied?.query !== cursor.query) {
      Object.assign(memory, { anchor: index, kept: selected.value });
    }
    memory.applied = cursor;
    setError(null);
    if (gesture === "extend") {
      const { anchor, kept } = memory;
      selectRows(Math.min(anchor, index), Math.max(anchor, index) + 1, kept);
    } else if (gesture !== "move") {
      const kept = gesture === "select" ? [] : selected.value.filter((id) => id !== row.id);
      const isDropped = gesture === "toggle" && kept.length < selected.value.length;
      Object.assign(memory, { anchor: index, kept, asked: memory.asked + 1 });
      selected.value = isDropped || row.id === null ? kept : [...kept, row.id];
    }
  });

  // One token chosen elsewhere, such as in a linked playground, comes into view.
  useLayoutEffect(() => {
    const [id, ...others] = selected.value;
    if (!others.length) memory.kept = memory.kept.filter((kept) => kept === id);
    const isOwnDoing = cursor && (cursor.index === id || memory.applied !== cursor);
    if (id === undefined || others.length || isOwnDoing || !rowsAreIds) return;
    memory.anchor = id;
    memory.applied = { index: id, gesture: "select", centre: true, query: rows.query };
    setPlaced(memory.applied);
  }, [selected.value]);

  const ids = useMemo(() => new Set(selected.value), [selected.value]);
  return {
    cursor,
    error,
    isOnRowWithoutId: row?.id === null,
    has: (id: number | null) => id !== null && ids.has(id),
    shown: row && row.id !== null && ids.has(row.id) ? row.id : selected.value.at(-1),
    onCursor: (index: number, gesture: Gesture) => setPlaced({ index, gesture, query: rows.query }),
    selectAll: () => rows.stale || selectRows(0, rows.total ?? 0, []),
    moveTo: (index: number, under: Filter) =>
      setPlaced({ index, gesture: "select", centre: true, query: keyOf(under) }),
  };
}
