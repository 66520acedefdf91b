import { useLayoutEffect, useState } from "preact/hooks";
import { useHost } from "../host/context";
import type { Params, Result } from "./client";
import type { Reads } from "./generated";
import { type Job, useJob } from "./useJob";

export interface Run<T> extends Job<T> {
  start(): void;
}

/** Runs the model on a click. The result goes once the input, the tokenizer or the model changes. */
export function useRun<M extends keyof Reads>(
  method: M,
  params: Params<M>,
  version = "",
): Run<Result<M>> {
  const question = JSON.stringify([useHost().modelEpoch.value, version, params]);
  const [clicks, setClicks] = useState(0);
  const [asked, setAsked] = useState<string | null>(null);
  useLayoutEffect(() => setAsked(null), [question]);
  const job = useJob(method, asked === question ? params : null, `${question} ${clicks}`);
  function start(): void {
    if (job.work) return;
    setAsked(question);
    setClicks(clicks + 1);
  }
  return { ...job, start };
}
