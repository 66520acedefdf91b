import type { ComponentChildren } from "preact";
import type { Job } from "../protocol/useJob";
import { number } from "./format";
import { Refusal } from "./Refusal";

/** A job's progress with Stop, or why it ended. */
export function Working({ on, children }: { on: Job<unknown>; children?: ComponentChildren }) {
  const { work } = on;
  if (!work) {
    return (
      <Refusal of={{ error: on.error }}>
        <button type="button" onClick={on.retry}>
          Try again
        </button>
        {children}
      </Refusal>
    );
  }
  const isReading = work.stage.startsWith("Reading");
  return (
    <div class="line working">
      <progress
        aria-label={work.stage}
        {...(work.total && work.done ? { max: work.total, value: work.done } : {})}
      />
      <span class="muted grow">
        {work.stage}
        {isReading ? `: ${number(work.done)}` : "…"}
      </span>
      <button type="button" onClick={on.stop}>
        Stop
      </button>
    </div>
  );
}
