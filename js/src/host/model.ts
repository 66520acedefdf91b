import { effect, type Signal, signal } from "@preact/signals";

/** The part of anywidget's model that every host provides. */
export interface Model {
  get(name: string): unknown;
  set(name: string, value: unknown): void;
  save_changes(): void;
  send(content: unknown, callbacks?: undefined, buffers?: ArrayBuffer[]): void;
  on(event: string, callback: (message: never) => void): void;
  off(event: string, callback: (message: never) => void): void;
}

const SYNC_DELAY_MS = 120;

/** Python traits as signals. */
export class Traits {
  private readonly cleanups: Array<() => void> = [];
  /** The traits that the user has just changed here. A value that arrives meanwhile is older. */
  private readonly unsent = new Set<string>();

  constructor(private readonly model: Model) {}

  /** Follows the kernel. A widget that lacks the trait keeps the fallback. */
  read<T>(name: string, fallback: T): Signal<T> {
    const value = signal((this.model.get(name) as T | undefined) ?? fallback);
    const update = () => {
      if (!this.unsent.has(name)) value.value = this.model.get(name) as T;
    };
    this.model.on(`change:${name}`, update);
    this.cleanups.push(() => this.model.off(`change:${name}`, update));
    return value;
  }

  /** Also writes back, after a pause, and only values that the kernel would accept. */
  shared<T>(name: string, fallback: T, sendable: (value: T) => boolean = () => true): Signal<T> {
    const value = this.read(name, fallback);
    if (this.model.get(name) === undefined) return value;
    const stop = effect(() => {
      const wanted = value.value;
      if (wanted === this.model.get(name)) return;
      this.unsent.add(name);
      const timer = setTimeout(() => {
        this.unsent.delete(name);
        if (!sendable(wanted)) return;
        try {
          this.model.set(name, wanted);
          this.model.save_changes();
        } catch {
          // The kernel is gone, which the next request reports.
        }
      }, SYNC_DELAY_MS);
      return () => {
        clearTimeout(timer);
        this.unsent.delete(name);
      };
    });
    this.cleanups.push(stop);
    return value;
  }

  dispose(): void {
    for (const cleanup of this.cleanups) cleanup();
  }
}
