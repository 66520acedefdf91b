import type { CorpusFacts, Measurement, Measures } from "../../protocol/generated";
import { useAction } from "../../protocol/useAction";
import type { Job } from "../../protocol/useJob";
import { Notes } from "../../ui/Answer";
import { CloseButton, Pane, Section } from "../../ui/controls";
import { count, number, percent } from "../../ui/format";
import { Glyphs } from "../../ui/Glyphs";
import { Refusal } from "../../ui/Refusal";
import { Working } from "../../ui/Working";
import { AnotherTokenizer } from "../AnotherTokenizer";
import { Chip } from "../playground/Tokens";
import { FirstTexts } from "./Chooser";

export function Measured({ job, facts }: { job: Job<Measures>; facts: CorpusFacts }) {
  const action = useAction();
  const { measurements = [], costliest_words: costliest = [], notes = [] } = job.data?.report ?? {};
  const firstOther = job.data?.first_other ?? 0;
  const remove = (other: number) => action.run("compare_without", { other });
  const most = Math.max(1, ...measurements.map(({ tokens }) => tokens));
  return (
    <div class="split folding">
      <Pane label="Comparison" class="pane">
        <Section title="First texts">
          <FirstTexts which="corpus" facts={facts} />
        </Section>
        <Working on={job} />
        <div class="stack" aria-busy={!job.fresh}>
          {measurements.map((measure, index) => (
            <Bar
              key={measure.tokenizer}
              measure={measure}
              share={measure.tokens / most}
              onRemove={index < firstOther ? null : () => remove(index - firstOther)}
            />
          ))}
          <Notes notes={notes} quiet />
        </div>
        <div class="line">
          <AnotherTokenizer action={action} hint="Compare with a hub name or folder" />
        </div>
        <Refusal of={action} />
      </Pane>
      <Pane label="Costliest words" class="pane" busy={!job.fresh}>
        {job.data && (
          <Section title="Words that cost the most tokens">
            {costliest.map(({ word, occurrences, pieces }) => (
              <div key={word} class="costly">
                <Glyphs text={word} prose />
                <span class="muted fine">
                  {pieces.length} tokens × {number(occurrences)}
                </span>
                <span class="tokens">
                  {pieces.map((text, at) => (
                    <Chip key={at} text={text} hue={at} />
                  ))}
                </span>
              </div>
            ))}
            {!costliest.length && <span>Every word is one token.</span>}
          </Section>
        )}
      </Pane>
    </div>
  );
}

function Bar(props: { measure: Measurement; share: number; onRemove: (() => void) | null }) {
  const { measure, onRemove } = props;
  const { tokenizer } = measure;
  const unknown = `${percent(measure.unknown)} unknown`;
  const facts = [
    count(measure.tokens, "token"),
    `${measure.bytes_per_token.toFixed(2)} bytes a token`,
    unknown,
    `${percent(measure.byte_fallback)} byte fallback`,
    `${percent(measure.vocabulary_used)} of ${number(measure.vocabulary)} used`,
  ];
  return (
    <div role="group" aria-label={tokenizer} class="section measure">
      <div class="line">
        <strong class="grow">{tokenizer}</strong>
        <span>
          <strong>{measure.tokens_per_word.toFixed(2)}</strong> tokens a word
        </span>
        {onRemove && <CloseButton label={`Remove ${tokenizer}`} onClick={onRemove} />}
      </div>
      <div class="bar" style={{ width: `${100 * props.share}%` }} />
      <div class="line flow muted fine">
        {facts.map((fact) => (
          <span key={fact} class={fact === unknown && measure.unknown ? "harm" : undefined}>
            {fact}
          </span>
        ))}
      </div>
    </div>
  );
}
