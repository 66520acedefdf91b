import { useLayoutEffect, useRef } from "preact/hooks";
import type { Merge } from "../../protocol/generated";
import { useRead } from "../../protocol/useRead";
import { CloseButton } from "../../ui/controls";
import { Glyphs, type Spelled } from "../../ui/Glyphs";
import { Refusal } from "../../ui/Refusal";

/** `newSymbol` is the position of the one that the merge made. */
export function Symbols(props: {
  symbols: Spelled[];
  merge?: Merge;
  newSymbol?: number | undefined;
}) {
  const { symbols, merge, newSymbol } = props;
  return (
    <span>
      {symbols.map((symbol, index) => (
        <span key={index} class={index === newSymbol ? "token symbol merged" : "token symbol"}>
          <Glyphs text={symbol} />
        </span>
      ))}
      {merge && (
        <span class="muted pair">
          <Glyphs text={merge.left} /> + <Glyphs text={merge.right} />
        </span>
      )}
    </span>
  );
}

export function Explanation(props: { text: string; span: [number, number]; onClose(): void }) {
  const answer = useRead("explain", { text: props.text, span: props.span });
  const data = answer.data?.explanation;
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (data) box.current?.scrollIntoView({ block: "nearest" });
  }, [data?.normalized]);
  return (
    <div ref={box} role="group" aria-label="Why this split" class="inset" aria-busy={answer.stale}>
      <div class="line">
        <strong>Why this split</strong>
        <span class="grow wrap">{data && <Glyphs text={data.text} />}</span>
        <CloseButton label="Close the explanation" onClick={props.onClose} />
      </div>
      <Refusal of={answer} />
      {data && (
        <div class="stages">
          <span class="caption">Normalizer</span>
          <Glyphs text={data.normalized} />
          <span class="caption">Pre-tokenizer</span>
          <Symbols symbols={data.pieces.map((piece) => piece.text)} />
          {data.pieces.flatMap((piece, index) => [
            ...piece.merges.flatMap((merge, step) => [
              <span key={`${index} ${step}`} class="muted fine">
                merge {merge.rank}
              </span>,
              <Symbols
                key={`${index} ${step} symbols`}
                symbols={merge.symbols}
                merge={merge}
                newSymbol={answer.data?.merged_at[index]?.[step]}
              />,
            ]),
            <span key={index} class="caption">
              Model
            </span>,
            <div key={`${index} tokens`}>
              <Symbols symbols={piece.tokens} /> <span class="muted fine">{piece.how}</span>
            </div>,
          ])}
        </div>
      )}
    </div>
  );
}
