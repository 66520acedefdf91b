import { useEffect, useState } from "preact/hooks";
import { useHost } from "../host/context";
import { failure, type Params, type Result } from "./client";
import type { Failure, Work } from "./generated";

type Polled = "corpus_read" | "corpus_measure" | "corpus_curve" | "corpus_preview";
type Outcome<M extends Polled> = NonNullable<Result<M>["result"]>;

export interface Job<T> {
  /** That of an earlier question stays until the new one comes. */
  data: T | null;
  /** The data, if it answers the present question. */
  fresh: T | null;
  error: Failure | null;
  /** Null unless it is running. */
  work: Work | null;
  stop(): void;
  retry(): void;
}

const STARTING: Work = { stage: "Starting", done: 0, total: null };

/** Follows long work in the kernel until it ends. Null params ask nothing. */
export function useJob<M extends Polled>(
  method: M,
  purpose: Params<"corpus_stop">["purpose"],
  params: Params<M> | null,
  /** What else the answer depends on. */
  version: string,
  delay = 0,
): Job<Outcome<M>> {
  const { client } = useHost();
  const [tries, setTries] = useState(0);
  const key = params && JSON.stringify([version, tries, params]);
  const [last, setLast] = useState<{ key?: string; data?: Outcome<M>; error?: Failure }>({});
  const [work, setWork] = useState(STARTING);
  useEffect(() => {
    if (!key || !params) return;
    let wanted = true;
    async function follow(asked: Params<M>, key: string): Promise<void> {
      while (wanted) {
        const { work, result } = await client.request(method, asked);
        if (!wanted) return;
        if (result) return setLast({ key, data: result as Outcome<M> });
        setWork(work);
      }
    }
    setWork(STARTING);
    const fail = (problem: unknown) => wanted && setLast({ key, error: failure(problem) });
    const timer = setTimeout(() => follow(params, key).catch(fail), delay);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [key]);
  const isAnswered = key === last.key;
  const ignore = () => {}; // The next poll meets the same failure, and shows it.
  return {
    data: last.data ?? null,
    fresh: (isAnswered && last.data) || null,
    error: (isAnswered && last.error) || null,
    work: key && !isAnswered ? work : null,
    stop: () => client.request("corpus_stop", { purpose }).catch(ignore),
    retry: () =>
      client
        .request("corpus_retry", { purpose })
        .catch(ignore)
        .then(() => setTries(tries + 1)),
  };
}
