import type { Effect, SizePreview } from "../../protocol/generated";
import type { Job } from "../../protocol/useJob";
import { Notes } from "../../ui/Answer";
import { Section } from "../../ui/controls";
import { change, count, percent } from "../../ui/format";
import { Working } from "../../ui/Working";
import { Chip } from "../playground/Tokens";

export function EffectLine(props: {
  name: string;
  of: Effect | null | undefined;
  isStale?: boolean;
  /** A change is what is wanted here. */
  isGain?: boolean;
}) {
  const { name, of: effect } = props;
  return (
    <div>
      {name}
      {effect && (
        <span aria-busy={props.isStale}>
          {": "}
          {effect.words_changed ? (
            <>
              <strong>{change(effect.tokens_before, effect.tokens_after)}</strong> tokens,{" "}
              <span class={props.isGain ? undefined : "harm"}>
                {percent(effect.words_changed)} of words split anew
              </span>
            </>
          ) : (
            <span class="good">split as before</span>
          )}
        </span>
      )}
    </div>
  );
}

/** The most used of the tokens that a change concerns. */
export function MostUsed({ preview }: { preview: SizePreview }) {
  return (
    <>
      <div class="tokens spaced">
        {preview.listed.map(({ token, text, occurrences }, at) => (
          <Chip key={token} text={text} hue={at} title={count(occurrences, "time")} />
        ))}
      </div>
      {preview.changed > preview.listed.length && (
        <span class="muted fine">These are the {preview.listed.length} most used.</span>
      )}
    </>
  );
}

/** The tokens that would come or go. */
export function Listed(props: {
  preview: SizePreview | null;
  grows: boolean;
  job: Job<SizePreview>;
}) {
  const { preview, grows, job } = props;
  const title = `${count(preview?.changed ?? 0, "token")} would ${grows ? "come" : "go"}`;
  return (
    <>
      <Working on={job} />
      {preview && (
        <div role="group" aria-label="Preview" class="stack" aria-busy={!job.fresh}>
          <Section title={title}>
            <EffectLine name="The corpus" of={preview.corpus} isStale={!job.fresh} isGain={grows} />
            <span class="muted fine">
              That is all of the corpus. The curve leaves a tenth out and measures on that, which
              tells better what new text will cost.
            </span>
            <Notes notes={preview.notes} />
            <MostUsed preview={preview} />
          </Section>
        </div>
      )}
    </>
  );
}
