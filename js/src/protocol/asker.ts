import { failure } from "./client";
import type { Failure } from "./generated";

export type Outcome<T> = { data: T; error: null } | { data: null; error: Failure };

export interface Question<T> {
  /** Sends it. Work of several steps checks `isWanted` between them, and may give up. */
  send(isWanted: () => boolean): Promise<T>;
  /** Takes the outcome. It is not called if the question went out of date meanwhile. */
  settle(outcome: Outcome<T>): void;
}

/**
 * The one rule by which answers stay current. One question is in flight at a time. Its outcome is
 * dropped if the key has changed meanwhile, and then only the newest question is asked.
 */
export class Asker<T> {
  /** Names what is wanted now. Null when nothing is. */
  key: string | null = null;
  private isAsking = false;

  /** `next` gives what is still to be asked for a key, if anything. */
  constructor(private readonly next: (key: string) => Question<T> | null) {}

  /** Asks until nothing is left to ask. Calling it again meanwhile does nothing. */
  async run(): Promise<void> {
    if (this.isAsking) return;
    this.isAsking = true;
    try {
      while (this.key !== null) {
        const question = this.next(this.key);
        if (!question) return;
        await this.ask(question, this.key);
      }
    } finally {
      this.isAsking = false;
    }
  }

  private async ask(question: Question<T>, key: string): Promise<void> {
    // Work that has given up has no answer, even if its key comes back.
    let hasGivenUp = false;
    const isWanted = () => {
      if (this.key !== key) hasGivenUp = true;
      return !hasGivenUp;
    };
    let outcome: Outcome<T>;
    try {
      outcome = { data: await question.send(isWanted), error: null };
    } catch (problem) {
      outcome = { data: null, error: failure(problem) };
    }
    if (isWanted()) question.settle(outcome);
  }
}
