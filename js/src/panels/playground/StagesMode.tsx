import type { JSX } from "preact";
import { useHost } from "../../host/context";
import type { Stage, StageVersion } from "../../protocol/generated";
import { useRead } from "../../protocol/useRead";
import { Area, Pane, Section } from "../../ui/controls";
import { Refusal } from "../../ui/Refusal";
import { Symbols } from "./Explanation";

/** The kernel follows no longer text through the stages. */
const MOST_CHARACTERS = 1000;

export function StagesMode({ modes }: { modes: JSX.Element }) {
  const { text } = useHost();
  const start = [...text.value.slice(0, 2 * MOST_CHARACTERS)].slice(0, MOST_CHARACTERS).join("");
  const answer = useRead("stages", { text: start });
  return (
    <>
      <div class="toolbar">{modes}</div>
      <div class="split inputs">
        <div class="pane">
          <Area
            label="Text to follow"
            class="fill"
            placeholder="Type a text to follow it through the stages"
            value={text.value}
            onInput={(typed) => {
              text.value = typed;
            }}
          />
          {start !== text.value && <span class="muted fine">The first 1,000 characters.</span>}
        </div>
        <Pane label="Stages" class="pane" busy={answer.stale}>
          <Refusal of={answer} />
          {answer.data?.stages.map((stage) => (
            <OneStage key={stage.name} stage={stage} />
          ))}
        </Pane>
      </div>
    </>
  );
}

function OneStage({ stage }: { stage: Stage }) {
  return (
    <Section title={stage.name}>
      <Version of={stage} />
      {stage.in_file && (
        <div class="inset">
          <span class="caption">In tokenizer.json, which other runtimes read</span>
          <Version of={stage.in_file} />
        </div>
      )}
    </Section>
  );
}

function Version({ of }: { of: StageVersion }) {
  return (
    <div>
      <div class="muted wrap">{of.steps.join(" ")}</div>
      {of.output && <Symbols symbols={of.output} />}
    </div>
  );
}
