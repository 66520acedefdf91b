import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Action } from "../protocol/useAction";
import { Refusal } from "./Refusal";

export function Notes({ notes, quiet }: { notes: string[]; quiet?: boolean }) {
  return (
    <>
      {notes.map((note) => (
        <div key={note} class={quiet ? "note quiet" : "note"}>
          {note}
        </div>
      ))}
    </>
  );
}

/** What an action did, or why not, beside its control. */
export function Answer({
  of,
  brief,
  children,
}: {
  of: Action;
  /** The control itself shows that it worked, as a checkbox does. */
  brief?: boolean;
  /** Other ways out of a refusal. */
  children?: ComponentChildren;
}) {
  return (
    <>
      <Refusal of={of}>{children}</Refusal>
      <Told of={of} brief={brief} />
    </>
  );
}

export function Told({ of, brief }: { of: Action; brief?: boolean | undefined }) {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (of.notes.length) box.current?.scrollIntoView({ block: "nearest" });
  }, [of.notes.join()]);
  return (
    <div ref={box} role="status" class="told">
      {!brief && of.did.map((line) => <div key={line}>{line}</div>)}
      <Notes notes={of.notes} />
    </div>
  );
}
