import { useLayoutEffect, useRef } from "preact/hooks";
import { useRead } from "../../protocol/useRead";
import { Glyphs } from "../../ui/Glyphs";
import { Refusal } from "../../ui/Refusal";

function Symbols({ symbols }: { symbols: string[] }) {
  return (
    <span>
      {symbols.map((symbol, at) => (
        <span key={at} class="token symbol">
          <Glyphs text={symbol} />
        </span>
      ))}
    </span>
  );
}

export function Explanation({ word, onWord }: { word: string; onWord(word: string): void }) {
  const answer = useRead("explain", { word });
  const { data } = answer;
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (data) box.current?.scrollIntoView({ block: "nearest" });
  }, [data?.normalized]);
  return (
    <div ref={box} role="group" aria-label="Why this split" class="inset" aria-busy={answer.stale}>
      <div class="line">
        <strong>Why this split</strong>
        <span class="grow wrap">
          <Glyphs text={word} />
        </span>
        <button
          type="button"
          class="plain"
          aria-label="Close the explanation"
          onClick={() => onWord("")}
        >
          ×
        </button>
      </div>
      <Refusal of={answer} />
      {data && (
        <div class="stages">
          <span class="caption">Normalizer</span>
          <Glyphs text={data.normalized} />
          <span class="caption">Pre-tokenizer</span>
          <Symbols symbols={data.pieces.map((piece) => piece.text)} />
          {data.pieces.flatMap((piece, at) => [
            ...piece.merges.flatMap(({ rank, symbols }, step) => [
              <span key={`${at} ${step}`} class="muted fine">
                merge {rank}
              </span>,
              <Symbols key={`${at} ${step} symbols`} symbols={symbols} />,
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
