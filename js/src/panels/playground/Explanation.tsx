import { useLayoutEffect, useRef } from "preact/hooks";
import type { MergeStep } from "../../protocol/generated";
import { useRead } from "../../protocol/useRead";
import { CloseButton } from "../../ui/controls";
import { Glyphs } from "../../ui/Glyphs";
import { Refusal } from "../../ui/Refusal";

function Symbols({ symbols, merge }: { symbols: string[]; merge?: MergeStep }) {
  return (
    <span>
      {symbols.map((symbol, at) => (
        <span key={at} class={at === merge?.at ? "token symbol merged" : "token symbol"}>
          <Glyphs text={symbol} />
        </span>
      ))}
      {merge && (
        <span class="muted pair">
          <Glyphs text={merge.pair[0]} /> + <Glyphs text={merge.pair[1]} />
        </span>
      )}
    </span>
  );
}

export function Explanation(props: { text: string; span: [number, number]; onClose(): void }) {
  const answer = useRead("explain", { text: props.text, span: props.span });
  const { data } = answer;
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (data) box.current?.scrollIntoView({ block: "nearest" });
  }, [data?.normalized]);
  return (
    <div ref={box} role="group" aria-label="Why this split" class="inset" aria-busy={answer.stale}>
      <div class="line">
        <strong>Why this split</strong>
        <span class="grow wrap">{data && <Glyphs text={data.word} />}</span>
        <CloseButton label="Close the explanation" onClick={props.onClose} />
      </div>
      <Refusal of={answer} />
      {data && (
        <div class="stages">
          <span class="caption">Normalizer</span>
          <Glyphs text={data.normalized} />
          <span class="caption">Pre-tokenizer</span>
          <Symbols symbols={data.pieces.map((piece) => piece.text)} />
          {data.pieces.flatMap((piece, at) => [
            ...piece.merges.flatMap((merge, step) => [
              <span key={`${at} ${step}`} class="muted fine">
                merge {merge.rank}
              </span>,
              <Symbols key={`${at} ${step} symbols`} symbols={merge.symbols} merge={merge} />,
            ]),
            <span key={at} class="caption">
              Model
            </span>,
            <div key={`${at} tokens`}>
              <Symbols symbols={piece.tokens} /> <span class="muted fine">{piece.how}</span>
            </div>,
          ])}
        </div>
      )}
    </div>
  );
}
