import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { SeenContext, useHost } from "../host/context";
import { failure, type Methods, type Params, type Reply, type Result, STARTING } from "./client";
import type { Failure, Feedback, Work } from "./generated";

export interface Action extends Feedback {
  running: boolean;
  /** It is running, or the controls around it do not show its result yet. */
  unsettled: boolean;
  /** Null unless it is running. */
  work: Work | null;
  /** Stops a long write, unless it is past the last point at which that is safe. */
  stop(): void;
  error: Failure | null;
  /** Sends the refused request again with the option that its error named. */
  insist(): void;
  clear(): void;
  /** Drops only a refusal, whose way out is for a control that is leaving. */
  forget(): void;
  /** Wraps an input handler: an answer is about the text that was there before. */
  clearing<T>(onInput: (value: T) => void): (value: T) => void;
  run<M extends keyof Methods>(
    method: M,
    params: Params<M>,
    /** Gets the result, and the revision that the request left. */
    done?: (result: Result<M>, revision: number) => void,
    /** That of the control, if it is not drawn from the same revision as the action's owner. */
    seen?: number,
  ): Promise<Failure | null>;
}

interface Outcome extends Feedback {
  error: Failure | null;
  revision: number;
  /** How many clicks had been made when it came. The next one ends it. */
  clicks: number;
}

const NOTHING: Outcome = { did: [], notes: [], error: null, revision: -1, clicks: -1 };
/** For anything else, the same click again before its answer is a double click. */
const REPEATABLE = ["undo", "redo"];

/** Requests made by clicks, which queue. The answer is kept until it is out of date. */
export function useAction(): Action {
  const { client, summary, lateFailure } = useHost();
  const present = summary.value.revision;
  const seen = useContext(SeenContext) ?? present;
  const [outcome, setOutcome] = useState(NOTHING);
  const [work, setWork] = useState(STARTING);
  const flight = useRef({
    waiting: [] as string[],
    seen,
    isStopped: false,
    isOnPage: true,
    insist: () => {},
  }).current;
  flight.seen = seen;
  useLayoutEffect(() => {
    return () => {
      flight.isOnPage = false;
    };
  }, []);

  const run: Action["run"] = async (method, params, done, seenByControl) => {
    const click = JSON.stringify([method, params]);
    if (click === flight.waiting.at(-1) && !REPEATABLE.includes(method)) return null;
    flight.waiting.push(click);
    flight.isStopped = false;
    lateFailure.value = null;
    const before = client.clicks.peek();
    client.clicks.value = { ...before, made: before.made + 1, waiting: before.waiting + 1 };
    let reply: Reply = {};
    let error: Failure | null = null;
    try {
      const result = await client.request(method, params, {
        revision: seenByControl ?? flight.seen,
        onWork(latest) {
          setWork(latest);
          return flight.isStopped ? "stop" : "go on";
        },
        onReply: (whole) => {
          reply = whole;
        },
      });
      done?.(result, reply.revision ?? summary.peek().revision);
    } catch (problem) {
      error = failure(problem);
      if (!flight.isOnPage && !flight.isStopped) lateFailure.value = error.message;
      const option = error.remedy ? { [error.remedy]: true } : {};
      flight.insist = () => run(method, { ...params, ...option }, done);
    }
    flight.waiting.splice(flight.waiting.indexOf(click), 1);
    const { made, waiting } = client.clicks.peek();
    const { did = [], notes = [], revision = summary.peek().revision } = reply;
    client.clicks.value = { made, waiting: waiting - 1, revision };
    setWork(STARTING);
    setOutcome((last) => {
      // What went wrong with an earlier click of the same queue has not been seen yet.
      const unseen = last.clicks === made ? last : NOTHING;
      const all = [...new Set([...unseen.notes, ...notes])];
      return { did, notes: all, error: error ?? unseen.error, revision, clicks: made };
    });
    return error;
  };

  const clicks = client.clicks.value;
  const isChangedElsewhere = !clicks.waiting && present > clicks.revision;
  const shown = outcome.clicks === clicks.made && !isChangedElsewhere ? outcome : NOTHING;
  const running = flight.waiting.length > 0;
  const clear = () => setOutcome((last) => (last.clicks < 0 ? last : { ...last, clicks: -1 }));
  return {
    did: shown.revision >= present ? shown.did : [],
    notes: shown.notes,
    error: shown.error,
    running,
    unsettled: running || seen < outcome.revision,
    work: running ? work : null,
    stop() {
      flight.isStopped = true;
    },
    run,
    clear,
    forget: () => setOutcome((last) => (last.error ? { ...last, error: null } : last)),
    insist: () => flight.insist(),
    clearing: (onInput) => (value) => {
      clear();
      onInput(value);
    },
  };
}

/** Values as the user has set them, for as long as the kernel has not answered. */
export function useIntent<T extends object>(
  action: Action,
  actual: T,
): [T, (changes: Partial<T>) => void] {
  const intended = useRef<Partial<T>>({});
  if (!action.unsettled) intended.current = {};
  return [
    { ...actual, ...intended.current },
    (changes) => Object.assign(intended.current, changes),
  ];
}
