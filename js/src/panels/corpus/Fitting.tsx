import type { Signal } from "@preact/signals";
import { useContext, useLayoutEffect, useState } from "preact/hooks";
import { ActiveContext, useHost } from "../../host/context";
import type { Fit, SizeCurve, SizePreview } from "../../protocol/generated";
import { useAction } from "../../protocol/useAction";
import { useJob } from "../../protocol/useJob";
import { Answer } from "../../ui/Answer";
import { Check, Line, Pane, Section } from "../../ui/controls";
import { count, wholeNumber } from "../../ui/format";
import { NotANumber } from "../../ui/Refusal";
import { Working } from "../../ui/Working";
import { TakeTokens } from "../TakeTokens";
import { Chooser, FirstTexts, ReadStatus } from "./Chooser";
import { Curve } from "./Curve";
import { EffectLine, Listed, MostUsed } from "./Preview";
import { SaveCopy } from "./SaveCopy";

const USUAL_GROWTH = 2000;
/** A preview builds the whole tokenizer, so it waits for the slider to rest. */
const PREVIEW_DELAY_MS = 250;

/** Gives the amount to use until one is typed: new tokens for growing, and a size for shrinking. */
function suggestAmount(curve: SizeCurve, grows: boolean): number {
  const largest = curve.sizes.at(-1) ?? 0;
  if (!grows) return largest;
  const halfOfReach = Math.floor((largest - curve.present_size) / 2);
  return Math.max(1, Math.min(USUAL_GROWTH, halfOfReach));
}

function useTick(tick: Signal<string>, usual: boolean): [boolean, (on: boolean) => void] {
  function set(on: boolean): void {
    tick.value = on ? "on" : "off";
  }
  return [tick.value ? tick.value === "on" : usual, set];
}

export function Fitting(props: {
  direction: Fit["direction"];
  isReady: boolean;
  hasUnknown: boolean;
  /** Null without a model to run. */
  onQuality: (() => void) | null;
}) {
  const { summary, frozen, amounts, paths, ticks } = useHost();
  const { direction } = props;
  const grows = direction === "grow";
  const [keeps, setKeeps] = useTick(ticks[direction], grows);
  const [learnsUnknown, setLearnsUnknown] = useTick(ticks.unknown, false);
  const [applied, setApplied] = useState<{ preview: SizePreview; revision: number } | null>(null);
  const fit: Fit = { direction, keeps_other: keeps, learn_unknown: grows && learnsUnknown };
  const { corpus, revision, size: present } = summary.value;
  const other = useJob("corpus_read", { which: "other" }, `${corpus}`);
  const otherFacts = other.fresh?.facts ?? null;
  const gain = grows && applied && applied.revision >= revision ? applied.preview : null;
  const isAsking = useContext(ActiveContext) && props.isReady && otherFacts !== null && !gain;
  const version = `${corpus} ${revision}`;
  const curving = useJob("corpus_curve", isAsking ? { fit } : null, version);
  // While a new answer is awaited the last one stays, unless it is for the other direction.
  const isLastCurveGrowing = curving.data?.sizes[0] === curving.data?.present_size;
  const curve = curving.fresh ?? (isLastCurveGrowing === grows ? curving.data : null);

  // For growing it is the number of new tokens, and for shrinking the size.
  const typed = amounts[direction];
  const offset = grows ? present : 0;
  const usual = curve && suggestAmount(curve, grows);
  const amount = wholeNumber(typed.value) ?? usual ?? 0;
  const size = grows ? present + amount : Math.min(amount, present);
  const isValid = amount > 0;
  const wanted = isAsking && isValid && curving.fresh ? { fit, size } : null;
  const previewing = useJob("corpus_preview", wanted, version, PREVIEW_DELAY_MS);
  const isLastPreviewGrowing = (previewing.data?.size ?? 0) > present;
  const preview = previewing.fresh ?? (isLastPreviewGrowing === grows ? previewing.data : null);
  const action = useAction();
  const type = action.clearing((text: string) => {
    typed.value = text;
  });
  // Apply takes the preview's tokens, so a click waits for those. Stop or a change drops it.
  const question = JSON.stringify([version, fit, size, isAsking]);
  const [clicked, setClicked] = useState<string | null>(null);
  useLayoutEffect(() => {
    const isWaiting = clicked === question && (curving.work || previewing.work);
    if (clicked === null || isWaiting) return;
    setClicked(null);
    const shown = previewing.fresh;
    if (clicked !== question || !shown) return;
    action.run("corpus_extend", { fit, size }, (_, at) =>
      setApplied({ preview: shown, revision: at }),
    );
  });
  const isApplying = action.running || clicked !== null;

  if (gain) {
    return (
      <Pane label="Gain" class="pane">
        <Answer of={action} />
        <Section title={`${count(gain.changed, "token")} learned`}>
          <EffectLine name="The corpus" of={gain.corpus} isGain />
          {otherFacts && <EffectLine name={otherFacts.name} of={gain.other} />}
        </Section>
        {props.onQuality && (
          <div class="line flow">
            <span class="harm">The model has yet to learn them.</span>
            <button type="button" onClick={props.onQuality}>
              Evaluate and train…
            </button>
          </div>
        )}
        <MostUsed preview={gain} />
        <div>
          <button type="button" onClick={() => action.clearing(setApplied)(null)}>
            Learn more tokens
          </button>
        </div>
      </Pane>
    );
  }
  return (
    <div class="split folding">
      <Pane label={grows ? "Growing" : "Shrinking"} class="pane fitting">
        <Working on={curving} />
        {curve && (
          <>
            <Curve
              curve={curve}
              size={size}
              stale={!curving.fresh}
              onSize={(to) => type(`${Math.max(1, to - offset)}`)}
            />
            <div class="line flow">
              <span>{grows ? "Learn" : "Keep"}</span>
              <Line
                label={grows ? "Tokens to learn" : "Tokens to keep"}
                class="short"
                value={typed.value}
                placeholder={`${usual}`}
                onInput={type}
              />
              <span class="unit">{grows ? "new tokens" : "tokens"}</span>
              {grows && (
                <button
                  type="button"
                  class="primary"
                  disabled={Boolean(frozen.value) || !isValid || previewing.error !== null}
                  aria-disabled={isApplying}
                  onClick={() => isApplying || setClicked(question)}
                >
                  {isApplying ? "Applying…" : "Apply"}
                </button>
              )}
            </div>
            <NotANumber typed={typed.value} />
            {grows && props.hasUnknown && (
              <Check on={learnsUnknown} onChange={setLearnsUnknown}>
                give unknown characters tokens too
              </Check>
            )}
          </>
        )}
        {grows ? (
          <>
            <Answer of={action} />
            <Section title="Or from another tokenizer">
              <TakeTokens source={paths.tokenizer} />
            </Section>
          </>
        ) : (
          curve && <SaveCopy fit={fit} size={isValid ? size : null} />
        )}
      </Pane>
      <Pane label="Effect" class="pane">
        <Section title="Other text">
          {otherFacts ? (
            <>
              <EffectLine name={otherFacts.name} of={preview?.other} isStale={!previewing.fresh} />
              <FirstTexts which="other" facts={otherFacts} most={1} />
            </>
          ) : (
            <ReadStatus which="other" job={other} />
          )}
          <Check on={keeps} onChange={action.clearing(setKeeps)}>
            {grows ? "keep its ids" : "keep its splits"}
          </Check>
          <Chooser which="other" />
        </Section>
        <Listed preview={preview} grows={grows} job={previewing} />
      </Pane>
    </div>
  );
}
