import { signal } from "@preact/signals";
import type { Model } from "../host/model";
import {
  type Failure,
  type Feedback,
  MAX_TEXT_BYTES,
  type Reads,
  type Work,
  type Writes,
} from "./generated";

export type Methods = Reads & Writes;
export type Params<M extends keyof Methods> = Methods[M]["params"];
export type Result<M extends keyof Methods> = Methods[M]["result"];

export interface Reply extends Partial<Feedback> {
  id?: string;
  result?: unknown;
  error?: Failure;
  /** The request started a job, which has not ended. */
  work?: Work;
  revision?: number;
}

interface Options {
  /** Sees how far a job is, and says what to do with it. A job that is left rests after a while. */
  onWork?(work: Work): "go on" | "stop" | "leave";
  /** Sees the whole reply, before the promise settles. */
  onReply?(reply: Reply): void;
  revision?: number;
  buffers?: ArrayBuffer[];
}

interface Pending extends Options {
  resolve(result: unknown): void;
  reject(failure: Failure): void;
  isHoldingOthers?: boolean;
}

/** Stands for a job of which the kernel has said nothing yet. */
export const STARTING: Work = {
  job: 0,
  is_write: false,
  runs_model: false,
  stage: "Starting",
  done: 0,
  total: null,
  partial: null,
};

const BUSY_AFTER_MS = 2500;
/** Jupyter's server drops a message of 10 MiB without a reply. */
const MOST_MESSAGE_BYTES = 8_000_000;
const GONE = "The kernel is gone. Run the cell again.";

/** Converts whatever was thrown to the form in which the kernel reports a failure. */
export function failure(problem: unknown): Failure {
  if (typeof problem === "object" && problem && "remedy" in problem) return problem as Failure;
  const message = problem instanceof Error ? problem.message : String(problem);
  return { message, remedy: null, line: null, needs_encoding: false };
}

/** Tells why a value cannot be sent. The kernel would not answer these at all. */
export function refusal(value: unknown): string | null {
  if (typeof value === "object" && value) {
    return Object.values(value).map(refusal).find(Boolean) ?? null;
  }
  if (typeof value !== "string") return null;
  const bytes = value.length * 3 > MAX_TEXT_BYTES ? new Blob([value]).size : 0;
  if (bytes > MAX_TEXT_BYTES) {
    return `The text is ${bytes.toLocaleString("en")} bytes; the limit is ${MAX_TEXT_BYTES / 1e6} MB.`;
  }
  const lone = /\p{Surrogate}/u.exec(value);
  if (!lone) return null;
  const point = lone[0].charCodeAt(0).toString(16).toUpperCase();
  return `The text holds a lone surrogate, U+${point}, at position ${lone.index}. That is half of a character, and no tokenizer can read it.`;
}

/** Sends requests to the kernel, and follows those that start a job until it ends. */
export class Client {
  readonly status = signal<"ready" | "busy" | "gone">("ready");
  /** How many actions were clicked, how many still wait, and the revision that they led to. */
  readonly clicks = signal({ made: 0, waiting: 0, revision: -1 });
  private readonly pending = new Map<string, Pending>();
  /** Replies reach every display of the widget, in every browser tab. */
  private readonly display = Math.random().toString(36).slice(2);
  /** While a long write runs, new requests wait here. In the kernel they would block its polls. */
  private held: Array<() => void> | null = null;
  private sent = 0;
  private timer: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly model: Model,
    private readonly revision: () => number,
  ) {
    model.on("msg:custom", this.receive);
    model.on("comm_live_update", this.lose);
  }

  /** Never retried: a write that got no answer may still have happened. */
  request<M extends keyof Methods>(
    method: M,
    params: Params<M>,
    { revision = this.revision(), buffers, ...hooks }: Options = {},
  ): Promise<Result<M>> {
    return new Promise((resolve, reject) => {
      const isTooLarge = new Blob([JSON.stringify(params)]).size > MOST_MESSAGE_BYTES;
      const reason = refusal(params) ?? (isTooLarge ? "That is too much text to send." : null);
      if (reason) return reject(failure(reason));
      const id = `${this.display}-${this.sent++}`;
      this.pending.set(id, { resolve: resolve as Pending["resolve"], reject, ...hooks });
      if (this.pending.size === 1) this.watch();
      const message = { id, display: this.display, method, params, revision };
      if (this.held) this.held.push(() => this.send(message, buffers));
      else this.send(message, buffers);
    });
  }

  private send(message: object, buffers?: ArrayBuffer[]): void {
    try {
      this.model.send(message, undefined, buffers);
    } catch {
      this.lose();
    }
  }

  private readonly receive = (reply: Reply): void => {
    const id = reply?.id ?? "";
    const waiting = this.pending.get(id);
    if (!waiting) return;
    this.status.value = "ready";
    if (reply.work) this.follow(id, waiting, reply.work);
    else this.finish(id, waiting, reply);
    this.watch();
  };

  /** A poll names the job and not the request, so it can never start anything a second time. */
  private follow(id: string, waiting: Pending, work: Work): void {
    if (work.is_write) {
      waiting.isHoldingOthers = true;
      this.held ??= [];
    }
    const choice = waiting.onWork?.(work);
    if (choice === "leave") this.finish(id, waiting, { error: failure("No longer wanted.") });
    else this.send({ id, poll: work.job, stop: choice === "stop" });
  }

  private finish(id: string, waiting: Pending, reply: Reply): void {
    this.pending.delete(id);
    if (waiting.isHoldingOthers) this.sendHeld();
    waiting.onReply?.(reply);
    if (reply.error) waiting.reject(reply.error);
    else waiting.resolve(reply.result);
  }

  private sendHeld(): void {
    const held = this.held ?? [];
    this.held = null;
    for (const send of held) send();
  }

  /** Says that the kernel is busy if it stays silent while a request waits. */
  private watch(): void {
    clearTimeout(this.timer);
    if (!this.pending.size) return;
    this.timer = setTimeout(() => {
      this.status.value = "busy";
    }, BUSY_AFTER_MS);
  }

  private readonly lose = (): void => {
    clearTimeout(this.timer);
    this.status.value = "gone";
    for (const waiting of this.pending.values()) waiting.reject(failure(GONE));
    this.pending.clear();
    this.held = null;
  };

  dispose(): void {
    this.sendHeld(); // A click that was made still counts.
    clearTimeout(this.timer);
    this.model.off("msg:custom", this.receive);
    this.model.off("comm_live_update", this.lose);
  }
}
