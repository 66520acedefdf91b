import type { Signal } from "@preact/signals";
import { useContext } from "preact/hooks";
import { ActiveContext, useHost } from "../../host/context";
import type { Params } from "../../protocol/client";
import { HIGH_LOSS, type Scored, type TraceToken } from "../../protocol/generated";
import { type Job, useJob } from "../../protocol/useJob";
import { Check } from "../../ui/controls";
import { percent } from "../../ui/format";
import { Glyphs } from "../../ui/Glyphs";
import { Working } from "../../ui/Working";

/** The model runs once typing has paused. */
const DELAY_MS = 300;

/** Has the model score an input, while the Loss switch is on. */
export function useScore(params: Params<"score"> | null): Job<Scored> {
  const { showsLoss, summary, modelEpoch } = useHost();
  const isWanted = useContext(ActiveContext) && showsLoss.value && summary.value.model?.can_reply;
  return useJob("score", isWanted ? params : null, modelEpoch.value, DELAY_MS);
}

export function LossSwitch() {
  const { showsLoss, summary } = useHost();
  if (!summary.value.model?.can_reply) return null;
  function turn(on: boolean): void {
    showsLoss.value = on;
  }
  return (
    <Check on={showsLoss.value} onChange={turn}>
      Loss
    </Check>
  );
}

/** The mean loss with the legend, or else how the scoring goes. */
export function LossLegend({ of: job, isMasked }: { of: Job<Scored>; isMasked: boolean }) {
  if (!job.fresh) return <Working on={job} />;
  const mean = job.fresh.mean_loss;
  return (
    <div role="group" aria-label="Loss legend" class="line flow legend">
      <span class="grow">
        {mean === null ? "No mean loss" : <strong>Mean loss {mean.toFixed(2)}</strong>}
        {isMasked && <span class="muted"> of the trained tokens</span>}
      </span>
      <span class="line muted fine">
        0 <span class="ramp" /> {HIGH_LOSS}+ nats
      </span>
    </div>
  );
}

/** What the model expected in the place of the token that is pointed at. */
export function Expected({ pointed }: { pointed: Signal<TraceToken | undefined> }) {
  const token = pointed.value;
  const loss = token?.loss;
  return (
    <div role="status" aria-label="Expected" class="line expected">
      {!token && <span class="muted">Point at a token to see what the model expected.</span>}
      {token && !loss && <span class="muted">Nothing predicts this token.</span>}
      {token && loss && (
        <>
          <span>
            <Glyphs text={token.text} /> <strong>{loss.nats?.toFixed(2) ?? "not finite"}</strong>
          </span>
          <span class="muted">likeliest:</span>
          {loss.likeliest.map(({ text, probability }, rank) => (
            <span key={rank}>
              <Glyphs text={text} /> <span class="muted">{percent(probability)}</span>
            </span>
          ))}
        </>
      )}
    </div>
  );
}
