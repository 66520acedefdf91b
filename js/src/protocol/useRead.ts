import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { ActiveContext, useHost } from "../host/context";
import { failure, type Params, type Result } from "./client";
import type { Failure, Reads } from "./generated";

export interface Answer<T> {
  data: T | null;
  error: Failure | null;
  /** The data is for an earlier input or revision. */
  stale: boolean;
  revision?: number;
}

/**
 * Keeps the answer to a question current. One request is in flight at a time, and a reply is
 * dropped if the question has changed meanwhile. Null params ask nothing.
 */
export function useRead<M extends keyof Reads>(
  method: M,
  params: Params<M> | null,
  { delay = 0, version = 0 } = {},
): Answer<Result<M>> {
  const { client, epoch, summary } = useHost();
  const active = useContext(ActiveContext);
  const key = params && `${epoch.value} ${version} ${JSON.stringify(params)}`;
  const [last, setLast] = useState<Omit<Answer<Result<M>>, "stale"> & { key?: string }>({
    data: null,
    error: null,
  });
  const latest = useRef({ key, params, active, inFlight: false });
  Object.assign(latest.current, { key, params, active });

  const ask = useRef(async () => {
    const now = latest.current;
    if (now.inFlight) return;
    now.inFlight = true;
    while (now.key && now.params && now.active) {
      const asked = now.key;
      const outcome = await client.request(method, now.params).then(
        (data) => ({ data, error: null }),
        (problem) => ({ data: null, error: failure(problem) }),
      );
      if (now.key === asked) {
        setLast({ ...outcome, key: asked, revision: summary.peek().revision });
        break;
      }
    }
    now.inFlight = false;
  }).current;

  const stale = key !== null && key !== last.key;
  useLayoutEffect(() => {
    if (!stale || !active) return;
    if (!delay) return void ask();
    const timer = setTimeout(ask, delay);
    return () => clearTimeout(timer);
  }, [key, stale, active, delay]);

  return key === null ? { data: null, error: null, stale } : { ...last, stale };
}
