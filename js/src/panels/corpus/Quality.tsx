import { useHost } from "../../host/context";
import type { Evaluation } from "../../protocol/generated";
import { useAction } from "../../protocol/useAction";
import { useJob } from "../../protocol/useJob";
import { useRun } from "../../protocol/useRun";
import { Answer, Notes } from "../../ui/Answer";
import { Pane, Section } from "../../ui/controls";
import { change, count, number } from "../../ui/format";
import { Working } from "../../ui/Working";
import { Chooser, ReadStatus } from "./Chooser";
import { TrainRows } from "./TrainRows";

/** A change of bits or of the cosine by less than this share is not coloured. */
const NOTICEABLE = 0.01;

/** How well the model reads the two texts, beside the tokens saved, and training its new rows. */
export function Quality({ name, isReady }: { name: string; isReady: boolean }) {
  const { summary, frozen } = useHost();
  const { corpus, model } = summary.value;
  const other = useJob("corpus_read", { which: "other" }, `${corpus}`);
  const otherName = other.fresh?.facts?.name;
  const evaluating = useRun("corpus_evaluate", {}, `${corpus}`);
  const quality = evaluating.fresh;
  const syncing = useAction();
  const canRun = isReady && !model?.lacks_rows;
  return (
    <div class="split folding">
      <Pane label="Quality" class="pane">
        <div class="line flow">
          {model?.lacks_rows && (
            <button
              type="button"
              class="primary"
              disabled={Boolean(frozen.value)}
              onClick={() => syncing.run("sync_model", {})}
            >
              Give the new tokens rows
            </button>
          )}
          <button
            type="button"
            disabled={!canRun || !otherName}
            aria-disabled={evaluating.work !== null}
            onClick={evaluating.start}
          >
            Evaluate
          </button>
          <span class="muted">the model before your edits and now</span>
        </div>
        <Answer of={syncing} />
        <Working on={evaluating} />
        {quality && <Evaluated name={name} of={quality.corpus} />}
        <Section title="Other text">
          {quality && otherName ? (
            <Evaluated name={otherName} of={quality.other} />
          ) : (
            (otherName ?? <ReadStatus which="other" job={other} />)
          )}
          <Chooser which="other" />
        </Section>
      </Pane>
      <TrainRows canRun={canRun} />
    </div>
  );
}

function Evaluated({ name, of: result }: { name: string; of: Evaluation }) {
  const { metric, before, after, tokens_before: tokensBefore, tokens_after: tokens } = result;
  const rise = before ? after / before - 1 : 0;
  const gain = metric === "cosine" ? rise : -rise;
  const tone = gain > 0 ? "good" : "harm";
  return (
    <div role="group" aria-label={name} class="section">
      <div>
        <strong>{name}</strong> <span class="muted">a sample of {count(result.texts, "text")}</span>
      </div>
      <div class="figures">
        <span class="muted">tokens</span>
        <span>
          {tokensBefore !== null && `${number(tokensBefore)} → `}
          {number(tokens)}
        </span>
        <strong>{tokensBefore !== null && change(tokensBefore, tokens)}</strong>
        <span class="muted">{metric}</span>
        <span>
          {before !== null && `${before.toFixed(2)} → `}
          {after.toFixed(2)}
        </span>
        {before !== null && (
          <strong class={Math.abs(gain) < NOTICEABLE ? undefined : tone}>
            {change(before * 1000, after * 1000)}
            {Math.abs(gain) >= NOTICEABLE && (gain > 0 ? " better" : " worse")}
          </strong>
        )}
      </div>
      <Notes quiet notes={result.notes} />
    </div>
  );
}
