import { useState } from "preact/hooks";
import { useHost } from "../../host/context";
import { DEFAULT_TOKENS, type Point } from "../../protocol/generated";
import { useAction } from "../../protocol/useAction";
import { Answer } from "../../ui/Answer";
import { Line, Pane } from "../../ui/controls";
import { number, wholeNumber } from "../../ui/format";
import { NotANumber } from "../../ui/Refusal";
import { Progress } from "../../ui/Working";

/** The share of the plot's height that is left free above and below the curve. */
const MARGIN = 0.1;

export function TrainRows({ canRun }: { canRun: boolean }) {
  const { amounts, frozen, summary } = useHost();
  const typed = amounts.train;
  const tokens = wholeNumber(typed.value) ?? DEFAULT_TOKENS;
  const action = useAction();
  const [last, setLast] = useState<{ curve: Point[]; revision: number } | null>(null);
  const finished = last && summary.value.revision <= last.revision ? last.curve : null;
  const curve = action.work ? (action.work.partial as Point[] | null) : finished;
  const canTrain = canRun && !frozen.value && !Number.isNaN(tokens);
  function train(): void {
    if (!canTrain || action.running) return;
    setLast(null);
    action.run("corpus_train", { tokens }, ({ curve }, revision) => setLast({ curve, revision }));
  }
  return (
    <Pane label="Training" class="pane">
      <div class="line flow">
        <button
          type="button"
          class="primary"
          disabled={!canTrain}
          aria-disabled={action.running}
          onClick={train}
        >
          Train the new rows
        </button>
        <span>on</span>
        <Line
          label="Tokens to train on"
          class="short"
          value={typed.value}
          placeholder={`${DEFAULT_TOKENS}`}
          onInput={action.clearing((text: string) => {
            typed.value = text;
          })}
          onEnter={train}
        />
        <span>tokens</span>
      </div>
      <NotANumber typed={typed.value} />
      {action.work && <Progress work={action.work} onStop={action.stop} counted />}
      {curve ? (
        <FallingCurve curve={curve} most={action.work?.total ?? 0} />
      ) : (
        <span class="muted fine">
          No other weight changes. Stop keeps what it has, and Undo takes it back.
        </span>
      )}
      <Answer of={action} />
    </Pane>
  );
}

function FallingCurve({ curve, most }: { curve: Point[]; most: number }) {
  const figures = curve.map(({ bits }) => bits);
  const [top, bottom] = [Math.max(...figures), Math.min(...figures)];
  const end = Math.max(1, most, ...curve.map(({ tokens }) => tokens));
  const x = (tokens: number) => (100 * tokens) / end;
  const y = (bits: number) =>
    100 * (MARGIN + ((1 - 2 * MARGIN) * (top - bits)) / (top - bottom || 1));
  return (
    <div class="section">
      <span class="caption">Bits a byte of held-out texts</span>
      <div class="curve">
        <div class="axis upright falling">
          <span>{top.toFixed(2)}</span>
          <span>{bottom < top && bottom.toFixed(2)}</span>
        </div>
        <div class="plot">
          <svg
            role="img"
            aria-label={`Bits a byte: ${figures.map((bits) => bits.toFixed(2)).join(", ")}`}
            viewBox="0 0 100 100"
            preserveAspectRatio="none"
          >
            <polyline
              points={curve.map(({ tokens, bits }) => `${x(tokens)},${y(bits)}`).join(" ")}
            />
          </svg>
          {curve.map(({ tokens, bits }) => (
            <span key={tokens} class="dot" style={{ left: `${x(tokens)}%`, top: `${y(bits)}%` }} />
          ))}
        </div>
        <div class="axis ends">
          <span>0</span>
          <span>tokens trained on</span>
          <span>{number(end)}</span>
        </div>
      </div>
    </div>
  );
}
