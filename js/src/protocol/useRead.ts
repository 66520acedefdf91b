import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { ActiveContext, useHost } from "../host/context";
import { Asker, type Question } from "./asker";
import type { Params, Result } from "./client";
import type { Failure, Reads } from "./generated";

export interface Answer<T> {
  /** That of an earlier question stays until the new one comes. */
  data: T | null;
  error: Failure | null;
  /** The data is for an earlier input or revision. */
  stale: boolean;
  revision?: number;
}

const NO_ANSWER = { data: null, error: null };

/**
 * Keeps the outcome of `send` current, by calling it again whenever the key changes. A null key
 * asks nothing. With a `delay`, a key is asked for only once it has stayed for so long.
 */
export function useAnswer<T>(
  key: string | null,
  send: Question<T>["send"],
  { delay = 0, active = true } = {},
): Answer<T> {
  const { summary } = useHost();
  const [last, setLast] = useState<Omit<Answer<T>, "stale"> & { key?: string }>(NO_ANSWER);
  /** `due` is the key that may be asked for now, and `answered` needs no asking. */
  const now = useRef({ send, due: null as string | null, answered: null as string | null }).current;
  now.send = send;

  function nextQuestion(wanted: string): Question<T> | null {
    if (wanted !== now.due || wanted === now.answered) return null;
    now.answered = null;
    return {
      send: now.send,
      settle(outcome) {
        now.answered = wanted;
        setLast({ ...outcome, key: wanted, revision: summary.peek().revision });
      },
    };
  }
  const asker = useAsker(key, nextQuestion);

  useLayoutEffect(() => {
    now.due = null;
    if (!active) return;
    const ask = () => {
      now.due = key;
      asker.run();
    };
    if (!delay) return ask();
    const timer = setTimeout(ask, delay);
    return () => clearTimeout(timer);
  }, [key, active, delay]);

  return { ...last, stale: key !== null && key !== last.key };
}

/** Gives a component its `Asker`, which wants `key` until the component leaves. */
export function useAsker<T>(key: string | null, next: (key: string) => Question<T> | null) {
  const [asker] = useState(() => new Asker(next));
  asker.key = key;
  useLayoutEffect(
    () => () => {
      asker.key = null;
    },
    [],
  );
  return asker;
}

/** Keeps the answer to a request current. Null params ask nothing, and neither does a hidden tab. */
export function useRead<M extends keyof Reads>(
  method: M,
  params: Params<M> | null,
  { delay = 0, version = 0 } = {},
): Answer<Result<M>> {
  const { client, epoch } = useHost();
  const active = useContext(ActiveContext);
  const key = params && `${epoch.value} ${version} ${JSON.stringify(params)}`;
  const send = () => client.request(method, params as Params<M>);
  const answer = useAnswer(key, send, { delay, active });
  return key === null ? { ...NO_ANSWER, stale: false } : answer;
}
