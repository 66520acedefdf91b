import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { failure } from "../protocol/client";
import type { Failure } from "../protocol/generated";
import type { Action } from "../protocol/useAction";
import { wholeNumber } from "./format";

const REMEDIES = {
  promote: "Promote anyway",
  force: "Do it anyway",
  generic_class: "Use the generic class",
  learn_unknown: "Learn them",
};

/** An error beside the control that caused it, with its way out if it has one. */
export function Refusal({
  of,
  children,
}: {
  of: { error: Failure | null } & Partial<Pick<Action, "insist">>;
  /** Other ways out. */
  children?: ComponentChildren;
}) {
  const box = useRef<HTMLDivElement>(null);
  // Only after a click or Enter: an error that comes while typing must not move the page.
  useLayoutEffect(() => {
    if (of.insist) box.current?.scrollIntoView({ block: "nearest" });
  }, [of.error]);
  if (!of.error) return null;
  const { message, remedy } = of.error;
  return (
    <div ref={box} role="alert" class="refusal">
      <span>{message}</span>
      {children}
      {remedy && of.insist && (
        <button type="button" onClick={of.insist}>
          {REMEDIES[remedy]}
        </button>
      )}
    </div>
  );
}

/** Shows only if something other than a whole number was typed. */
export function NotANumber({ typed }: { typed: string }) {
  const message = `“${typed.trim().slice(0, 40)}” is not a whole number. Type digits, such as 2048.`;
  return <Refusal of={{ error: Number.isNaN(wholeNumber(typed)) ? failure(message) : null }} />;
}
