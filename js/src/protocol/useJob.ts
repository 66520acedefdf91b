import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useHost } from "../host/context";
import { type Params, type Result, STARTING } from "./client";
import type { Failure, Reads, Work } from "./generated";
import { useAnswer } from "./useRead";

export interface Job<T> {
  /** The result so far, or else the last result, which may answer an earlier question. */
  data: T | null;
  /** The result, if it answers the present question. */
  fresh: T | null;
  error: Failure | null;
  /** Null unless it is running. */
  work: Work | null;
  stop(): void;
  /** Asks again. The kernel starts anew after a failure, and goes on with a scan. */
  retry(): void;
}

/** Follows a long read in the kernel until it ends, also in a hidden tab. Null params ask nothing. */
export function useJob<M extends keyof Reads>(
  method: M,
  params: Params<M> | null,
  /** What else the answer depends on. */
  version: string,
  delay = 0,
): Job<Result<M>> {
  const { client } = useHost();
  const [tries, setTries] = useState(0);
  const key = params && JSON.stringify([version, tries, params]);
  const [progress, setProgress] = useState<{ key: string | null; work: Work } | null>(null);
  const isStopped = useRef(false);
  useLayoutEffect(() => {
    isStopped.current = false;
  }, [key]);

  const send = (isWanted: () => boolean) =>
    client.request(method, params as Params<M>, {
      onWork(work) {
        if (!isWanted()) return work.runs_model ? "stop" : "leave";
        setProgress({ key, work });
        return isStopped.current ? "stop" : "go on";
      },
    });
  const answer = useAnswer(key, send, { delay });

  let work: Work | null = null;
  if (answer.stale) work = progress?.key === key ? progress.work : STARTING;
  const isAnswered = key !== null && !answer.stale;
  return {
    data: (work?.partial as Result<M> | null) ?? answer.data,
    fresh: isAnswered ? answer.data : null,
    error: isAnswered ? answer.error : null,
    work,
    stop() {
      isStopped.current = true;
    },
    retry: () => setTries(tries + 1),
  };
}
