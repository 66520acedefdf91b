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
