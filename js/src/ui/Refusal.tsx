import type { Failure } from "../protocol/generated";
import type { Action } from "../protocol/useAction";

const REMEDIES = {
  promote: "Promote it",
  force: "Do it anyway",
  generic_class: "Use the generic class",
};

/** An error beside the control that caused it, with its way out if it has one. */
export function Refusal({
  of,
}: {
  of: { error: Failure | null } & Partial<Pick<Action, "insist">>;
}) {
  if (!of.error) return null;
  const { message, remedy } = of.error;
  return (
    <div role="alert" class="refusal">
      <span>{message}</span>
      {remedy && of.insist && (
        <button type="button" onClick={of.insist}>
          {REMEDIES[remedy]}
        </button>
      )}
    </div>
  );
}
