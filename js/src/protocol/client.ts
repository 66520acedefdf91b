import { signal } from "@preact/signals";
import type { Model } from "../host/model";
import { type Failure, MAX_TEXT_BYTES, type Reads, type Told, type Writes } from "./generated";

export type Methods = Reads & Writes;
export type Params<M extends keyof Methods> = Methods[M]["params"];
export type Result<M extends keyof Methods> = Methods[M]["result"];

export interface Reply extends Partial<Told> {
  id?: string;
  result?: unknown;
  error?: Failure;
  progress?: string;
  revision?: number;
  roll_call?: boolean;
}

interface Options {
  onProgress?(step: string): void;
  /** Sees the whole reply, before the promise settles. */
  onReply?(reply: Reply): void;
  revision?: number;
  buffers?: ArrayBuffer[];
}

interface Pending extends Options {
  resolve(result: unknown): void;
  reject(failure: Failure): void;
}

const BUSY_AFTER_MS = 2500;
/** Jupyter's server drops a message of 10 MiB without a reply. */
const MOST_MESSAGE_BYTES = 8_000_000;
const GONE = "The kernel is gone. Run the cell again.";

export function failure(problem: unknown): Failure {
  if (typeof problem === "object" && problem && "remedy" in problem) return problem as Failure;
  const message = problem instanceof Error ? problem.message : String(problem);
  return { message, remedy: null, line: null, needs_encoding: false };
}

/** Why a value cannot be sent. The kernel would not answer these at all. */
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

export class Client {
  readonly status = signal<"ready" | "busy" | "gone">("ready");
  /** How many actions were clicked, how many still wait, and the revision that they led to. */
  readonly clicks = signal({ made: 0, waiting: 0, revision: -1 });
  private readonly pending = new Map<string, Pending>();
  /** Replies reach every display of the widget, in every browser tab. */
  private readonly display = Math.random().toString(36).slice(2);
  private sent = 0;
  private timer: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly model: Model,
    private readonly revision: () => number,
  ) {
    model.on("msg:custom", this.receive);
    model.on("comm_live_update", this.lose);
    this.tell({ drawn: this.display });
  }

  /** The kernel releases a widget that has no display and no name. */
  private tell(presence: { drawn: string } | { removed: string; withItsCell: boolean }): void {
    try {
      this.model.send(presence);
    } catch {
      // The kernel is gone, or the notebook was closed.
    }
  }

  /** Never retried: a write that got no answer may still have happened. */
  request<M extends keyof Methods>(
    method: M,
    params: Params<M>,
    { revision = this.revision(), buffers, ...hooks }: Options = {},
  ): Promise<Result<M>> {
    return new Promise((resolve, reject) => {
      const tooLarge = new Blob([JSON.stringify(params)]).size > MOST_MESSAGE_BYTES;
      const reason = refusal(params) ?? (tooLarge ? "That is too much text to send." : null);
      if (reason) return reject(failure(reason));
      const id = `${this.display}-${this.sent++}`;
      this.pending.set(id, { resolve: resolve as Pending["resolve"], reject, ...hooks });
      if (this.pending.size === 1) this.watch();
      try {
        const message = { id, display: this.display, method, params, revision };
        this.model.send(message, undefined, buffers);
      } catch {
        this.lose();
      }
    });
  }

  private readonly receive = (reply: Reply): void => {
    if (reply?.roll_call) this.tell({ drawn: this.display });
    const waiting = this.pending.get(reply?.id ?? "");
    if (!waiting) return;
    this.status.value = "ready";
    if (reply.progress) {
      clearTimeout(this.timer);
      waiting.onProgress?.(reply.progress);
      return;
    }
    this.pending.delete(reply.id ?? "");
    this.watch();
    waiting.onReply?.(reply);
    if (reply.error) waiting.reject(reply.error);
    else waiting.resolve(reply.result);
  };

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
  };

  /** A cell that is cut or deleted may be put back, so the kernel waits for it. */
  dispose(cell: Element | null): void {
    clearTimeout(this.timer);
    this.model.off("msg:custom", this.receive);
    this.model.off("comm_live_update", this.lose);
    // Later, so that it is never sent when the notebook is being closed: that may be opened again.
    setTimeout(() =>
      this.tell({ removed: this.display, withItsCell: cell?.isConnected === false }),
    );
  }
}
