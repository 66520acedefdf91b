import { useContext, useRef, useState } from "preact/hooks";
import { SeenContext, useHost } from "../host/context";
import { failure, type Methods, type Params, type Result } from "./client";
import type { Failure } from "./generated";

export interface Action {
  running: boolean;
  progress: string | null;
  error: Failure | null;
  /** Sends the refused request again with the option that its error named. */
  insist(): void;
  clear(): void;
  /** Wraps an input handler: a refusal is about the text that was there before. */
  clearing<T>(onInput: (value: T) => void): (value: T) => void;
  run<M extends keyof Methods>(
    method: M,
    params: Params<M>,
    done?: (result: Result<M>) => void,
  ): Promise<void>;
}

/** A request made by a click. Its refusal is kept, to be shown beside the control. */
export function useAction(): Action {
  const { client } = useHost();
  const revision = useContext(SeenContext);
  const [state, setState] = useState<Pick<Action, "running" | "progress" | "error">>({
    running: false,
    progress: null,
    error: null,
  });
  const flight = useRef({ running: false, insist: () => {} } as {
    running: boolean;
    insist(): void;
    run: Action["run"];
  }).current;

  const run: Action["run"] = async (method, params, done) => {
    if (flight.running) return;
    flight.running = true;
    setState({ running: true, progress: null, error: null });
    let error: Failure | null = null;
    try {
      const onProgress = (progress: string) => setState({ running: true, progress, error: null });
      const result = await client.request(method, params, { onProgress, revision });
      done?.(result);
    } catch (problem) {
      error = failure(problem);
      const option = error.remedy ? { [error.remedy]: true } : {};
      flight.insist = () => flight.run(method, { ...params, ...option }, done);
    }
    flight.running = false;
    setState({ running: false, progress: null, error });
  };

  flight.run = run;
  const clear = () => setState((old) => (old.error ? { ...old, error: null } : old));

  return {
    ...state,
    run,
    clear,
    insist: () => flight.insist(),
    clearing: (onInput) => (value) => {
      clear();
      onInput(value);
    },
  };
}
