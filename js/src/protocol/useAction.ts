import { useRef, useState } from "preact/hooks";
import { useHost } from "../host/context";
import { failure, type Methods, type Params, type Result } from "./client";
import type { Failure } from "./generated";

export interface Action {
  running: boolean;
  progress: string | null;
  error: Failure | null;
  /** Sends the refused request again with the option that its error named. */
  insist(): void;
  clear(): void;
  run<M extends keyof Methods>(
    method: M,
    params: Params<M>,
    done?: (result: Result<M>) => void,
  ): Promise<void>;
}

/** A request made by a click. Its refusal is kept, to be shown beside the control. */
export function useAction(): Action {
  const { client } = useHost();
  const [state, setState] = useState<Pick<Action, "running" | "progress" | "error">>({
    running: false,
    progress: null,
    error: null,
  });
  const flight = useRef({ running: false, insist: () => {} }).current;

  const run: Action["run"] = async (method, params, done) => {
    if (flight.running) return;
    flight.running = true;
    setState({ running: true, progress: null, error: null });
    let error: Failure | null = null;
    try {
      const onProgress = (progress: string) => setState({ running: true, progress, error: null });
      const result = await client.request(method, params, onProgress);
      done?.(result);
    } catch (problem) {
      error = failure(problem);
      const option = error.remedy ? { [error.remedy]: true } : {};
      flight.insist = () => run(method, { ...params, ...option }, done);
    }
    flight.running = false;
    setState({ running: false, progress: null, error });
  };

  return {
    ...state,
    run,
    insist: () => flight.insist(),
    clear: () => setState((old) => (old.error ? { ...old, error: null } : old)),
  };
}
