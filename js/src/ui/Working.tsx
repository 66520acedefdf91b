import type { ComponentChildren } from "preact";
import type { Work } from "../protocol/generated";
import type { Job } from "../protocol/useJob";
import { number } from "./format";
import { Refusal } from "./Refusal";

/** Fills up where the total is known, and otherwise only moves. */
export function ProgressBar({ label, work }: { label: string; work: Work }) {
  const amount = work.total && work.done ? { max: work.total, value: work.done } : {};
  return <progress aria-label={label} {...amount} />;
}

/** A running job's stage and progress, with Stop. */
export function Progress(props: {
  work: Work;
  onStop(): void;
  /** Names the bar, in place of the stage. */
  label?: string;
  /** Also shows how much is done, for work whose units mean something to the user. */
  counted?: boolean | undefined;
}) {
  const { work } = props;
  return (
    <div class="line working">
      <ProgressBar label={props.label ?? work.stage} work={work} />
      <span class="muted grow">
        {work.stage}
        {props.counted && work.done ? `: ${number(work.done)}` : "…"}
      </span>
      <button type="button" onClick={props.onStop}>
        Stop
      </button>
    </div>
  );
}

/** A long read's progress, or why it ended. The children are other ways out of a failure. */
export function Working(props: {
  on: Job<unknown>;
  counted?: boolean;
  children?: ComponentChildren;
}) {
  const { work, error, stop, retry } = props.on;
  if (work) return <Progress work={work} onStop={stop} counted={props.counted} />;
  return (
    <Refusal of={{ error }}>
      <button type="button" onClick={retry}>
        Try again
      </button>
      {props.children}
    </Refusal>
  );
}
