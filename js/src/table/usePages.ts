import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { ActiveContext, useHost } from "../host/context";
import type { Question } from "../protocol/asker";
import { type Failure, PAGE_ROWS } from "../protocol/generated";
import { useAsker } from "../protocol/useRead";

export interface Page<Row> {
  total: number;
  rows: Row[];
}

export interface Rows<Row> {
  /** Null until the first page has come. */
  total: number | null;
  at(index: number): Row | undefined;
  /** Tells which rows are in view, so that their pages are fetched. */
  need(first: number, last: number): void;
  error: Failure | null;
  /** The rows on show belong to an earlier query or revision. */
  stale: boolean;
  /** The query that the rows on show belong to. */
  query: string;
  revision: number;
}

const MOST_PAGES = 40;
const LOOK_AHEAD_ROWS = 16;

/** Pages cached by revision and query, one request at a time. Old rows stay until new ones come. */
export function usePages<Row>(
  query: string,
  fetch: (start: number) => Promise<Page<Row>>,
  /** Shown at once. A `provisional` one is fetched again, whole. */
  first?: (Page<Row> & { provisional: boolean }) | null,
  /** Changes the rows as a revision does, without going back to the top. */
  variant = "",
): Rows<Row> {
  const { epoch, summary } = useHost();
  const key = `${epoch.value} ${variant} ${query}`;
  const active = useContext(ActiveContext);
  const redraw = useState(0)[1];
  const store = useRef({
    wanted: { key, query, fetch, active },
    key: "",
    revision: 0,
    query,
    pages: new Map<number, Row[]>(),
    total: null as number | null,
    failed: null as { key: string; error: Failure } | null,
    view: [0, 0] as [number, number],
    provisional: false,
  }).current;
  store.wanted = { key, query, fetch, active };

  function accept(number: number, page: Page<Row>): void {
    if (store.key !== store.wanted.key) store.pages.clear();
    Object.assign(store, { key: store.wanted.key, query: store.wanted.query, total: page.total });
    store.revision = summary.peek().revision;
    store.pages.set(number, page.rows);
    if (number === 0) store.provisional = false;
    for (const old of [...store.pages.keys()].slice(0, -MOST_PAGES)) store.pages.delete(old);
  }

  /** Finds the page that is needed most: first those in view, then those next to it. */
  function findMissingPage(): number | undefined {
    const [top, bottom] = store.query === store.wanted.query ? store.view : [0, 0];
    if (store.key !== store.wanted.key) return Math.floor(top / PAGE_ROWS);
    return [top, (top + bottom) / 2, bottom, bottom + LOOK_AHEAD_ROWS, top - LOOK_AHEAD_ROWS]
      .filter((row) => row >= 0 && row < (store.total ?? 0))
      .map((row) => Math.floor(row / PAGE_ROWS))
      .find((number) => !store.pages.has(number) || (number === 0 && store.provisional));
  }

  function nextQuestion(): Question<Page<Row>> | null {
    const { wanted } = store;
    const number = findMissingPage();
    if (!wanted.active || number === undefined || store.failed?.key === wanted.key) return null;
    return {
      send: () => wanted.fetch(number * PAGE_ROWS),
      settle({ data, error }) {
        if (error) store.failed = { key: wanted.key, error };
        else accept(number, data);
        redraw((count) => count + 1);
      },
    };
  }
  const asker = useAsker(key, nextQuestion);

  if (store.failed?.key !== key) store.failed = null;
  if (first && store.total === null) {
    accept(0, first);
    store.provisional = first.provisional;
  }
  useLayoutEffect(() => {
    asker.run();
  });

  return {
    total: store.total,
    at: (index) => store.pages.get(Math.floor(index / PAGE_ROWS))?.[index % PAGE_ROWS],
    need(top, bottom) {
      store.view = [top, bottom];
      asker.run();
    },
    error: store.failed?.error ?? null,
    stale: store.key !== key,
    query: store.query,
    revision: store.revision,
  };
}
