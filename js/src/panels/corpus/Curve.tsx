import type { SizeCurve } from "../../protocol/generated";
import { change, number } from "../../ui/format";

/** Estimates the tokens at a size, on the line between two measured sizes. Null outside them. */
function estimateTokens({ sizes, tokens }: SizeCurve, size: number): number | null {
  const next = sizes.findIndex((measured) => measured >= size);
  const sizeAbove = sizes[next] ?? 0;
  const tokensAbove = tokens[next] ?? 0;
  if (sizeAbove === size) return tokensAbove;
  if (next <= 0) return null;
  const sizeBelow = sizes[next - 1] ?? 0;
  const tokensBelow = tokens[next - 1] ?? 0;
  const share = (size - sizeBelow) / (sizeAbove - sizeBelow);
  return Math.round(tokensBelow + (tokensAbove - tokensBelow) * share);
}

/** Held-out tokens against the size of the vocabulary, over a slider for that size. */
export function Curve(props: {
  curve: SizeCurve;
  size: number;
  stale: boolean;
  onSize(size: number): void;
}) {
  const { curve, size } = props;
  const least = curve.sizes[0] ?? 0;
  const most = curve.sizes.at(-1) ?? 0;
  const top = Math.max(1, curve.present_tokens, ...curve.tokens);
  const x = (value: number) => (100 * (value - least)) / Math.max(1, most - least);
  const y = (value: number) => 100 - (100 * value) / top;
  const points = curve.sizes
    .map((value, index) => `${x(value)},${y(curve.tokens[index] ?? 0)}`)
    .join(" ");
  const tokens = estimateTokens(curve, size);
  const now = y(curve.present_tokens);
  const isMeasured = !curve.is_estimate && curve.sizes.includes(size);
  return (
    <div class="section" aria-busy={props.stale}>
      <div class="line flow">
        <span class="caption grow">Tokens of a held-out tenth</span>
        <span>
          {tokens === null ? "beyond the curve" : `${isMeasured ? "" : "about "}${number(tokens)} `}
          {tokens !== null && <strong>{change(curve.present_tokens, tokens)}</strong>}
        </span>
      </div>
      <div class="curve">
        <div class="axis upright">
          <span>{number(top)}</span>
          <span>0</span>
        </div>
        <div class="plot">
          <svg
            role="img"
            aria-label="Held-out tokens against vocabulary size"
            viewBox="0 0 100 100"
            preserveAspectRatio="none"
          >
            <polygon points={`0,100 ${points} ${x(most)},100`} />
            <line x1="0" x2="100" y1={now} y2={now} />
            <polyline points={points} />
          </svg>
          <span class="axis now" style={{ top: `${now}%` }}>
            now
          </span>
          {tokens !== null && (
            <span class="dot" style={{ left: `${x(size)}%`, top: `${y(tokens)}%` }} />
          )}
        </div>
        <input
          type="range"
          aria-label="Vocabulary size"
          aria-valuetext={number(size)}
          min={least}
          max={most}
          value={size}
          onInput={(event) => props.onSize(Number(event.currentTarget.value))}
        />
        <div class="axis ends">
          <span>{number(least)}</span>
          <span>vocabulary size</span>
          <span>{number(most)}</span>
        </div>
      </div>
    </div>
  );
}
