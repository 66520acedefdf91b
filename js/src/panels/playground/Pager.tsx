import { useState } from "preact/hooks";

export function Pager(props: {
  page: number;
  pages: number;
  label: string;
  onPage(page: number): void;
}) {
  const { page, pages } = props;
  if (pages < 2) return null;
  const turn = (name: string, to: number) => {
    const isThere = to === page || to < 0 || to >= pages;
    return (
      <button type="button" aria-disabled={isThere} onClick={() => isThere || props.onPage(to)}>
        {name}
      </button>
    );
  };
  return (
    <div class="line flow">
      {turn("Start", 0)}
      {turn("Earlier", page - 1)}
      {turn("Later", page + 1)}
      {turn("End", pages - 1)}
      <span class="muted">{props.label}</span>
    </div>
  );
}

/** The first token on show. A new input starts from the beginning. */
export function usePaging(input: unknown): [number, (start: number) => void] {
  const [page, setPage] = useState({ input: "", start: 0 });
  const start = page.start && page.input === JSON.stringify(input) ? page.start : 0;
  return [start, (next) => setPage({ input: JSON.stringify(input), start: next })];
}
