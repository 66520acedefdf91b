import { useRef } from "preact/hooks";
import type { Compared, ComparedColumn } from "../../protocol/generated";
import { CloseButton, Pane } from "../../ui/controls";
import { count } from "../../ui/format";
import { Counts } from "./Counts";
import { Pager } from "./Pager";
import { light, numbersOn, TokenList } from "./TokenList";
import { tokenChips } from "./Tokens";

/** A column for each tokenizer. A line holds the same passages in all of them. */
export function SideBySide(props: {
  compared: Compared;
  stale: boolean;
  onPage(page: number): void;
  onRemove(other: number): void;
}) {
  const { columns, page, pages, line_starts: lines, differing } = props.compared;
  const root = useRef<HTMLDivElement>(null);
  function lightLike(target: EventTarget | null): void {
    const [passage] = numbersOn(target, "passage");
    light(root.current, passage === undefined ? "" : `[data-passage="${passage}"]`);
  }
  const isAligned = columns.filter(({ sizes }) => sizes).length > 1;
  return (
    <Pane label="Comparison" class="pane ruled" busy={props.stale}>
      {columns.length === 1 && (
        <span class="muted">Load another tokenizer above to see it beside this one.</span>
      )}
      {isAligned && (
        <span role="status" class="muted">
          {differing
            ? `Underlined: ${count(differing, "passage")} split differently.`
            : "All split it in the same places."}
        </span>
      )}
      <Pager
        page={page}
        pages={pages}
        label={`Page ${page + 1} of ${pages}`}
        onPage={props.onPage}
      />
      <div
        ref={root}
        class="compared"
        style={{ "--lines": Math.max(1, lines.length) }}
        onPointerOver={(event) => lightLike(event.target)}
        onPointerLeave={() => lightLike(null)}
      >
        {columns.map((column, at) => (
          <div key={at} role="group" aria-label={column.name} class="column">
            <Heading column={column} onRemove={props.onRemove} />
            <TokenList
              label={`Tokens of ${column.name}`}
              class={column.sizes ? "lines" : "lines tokens"}
              tokens={column.window.tokens}
              foreign={column.other !== null}
              onCursor={lightLike}
            >
              {(prefix) => drawLines(props.compared, column, prefix)}
            </TokenList>
          </div>
        ))}
      </div>
    </Pane>
  );
}

function Heading({ column, onRemove }: { column: ComparedColumn; onRemove(other: number): void }) {
  const { name, other, error, counts, sizes, window } = column;
  return (
    <div class="heading">
      <div class="line">
        <strong class="grow wrap">{name}</strong>
        {other !== null && (
          <CloseButton label={`Stop comparing with ${name}`} onClick={() => onRemove(other)} />
        )}
      </div>
      {error ? <div class="refusal">{error}</div> : <Counts brief counts={counts} />}
      {!sizes && window.tokens.length > 0 && (
        <div class="muted fine">It gives no offsets, so it is not lined up.</div>
      )}
    </div>
  );
}

function drawLines(
  { line_starts: starts, differs }: Compared,
  column: ComparedColumn,
  prefix: string,
) {
  if (!column.sizes) return tokenChips(column.window, prefix);
  let stop = 0;
  const passages = column.sizes.map((size, at) => {
    const start = stop;
    stop += size;
    const left = stop - column.window.tokens.length;
    return (
      size > 0 && (
        <span key={at} data-passage={at} class={differs[at] ? "passage differs" : "passage"}>
          {tokenChips(column.window, prefix, { start, stop })}
          {left > 0 && <span class="muted fine">and {count(left, "token")} more</span>}
        </span>
      )
    );
  });
  return starts.map((start, line) => (
    <div key={start} class="tokens">
      {passages.slice(start, starts[line + 1])}
    </div>
  ));
}
