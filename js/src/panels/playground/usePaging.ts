import { useState } from "preact/hooks";

/** The first token on show. A new input starts from the beginning. */
export function usePaging(input: unknown): [number, (start: number) => void] {
  const [page, setPage] = useState({ input: "", start: 0 });
  const start = page.start && page.input === JSON.stringify(input) ? page.start : 0;
  return [start, (next) => setPage({ input: JSON.stringify(input), start: next })];
}
