import { useHost } from "../host/context";
import type { Action } from "../protocol/useAction";

const NAMES = { undo: "Undo", redo: "Redo" };

export function UndoRedo({ action }: { action: Action }) {
  const { summary, frozen, client } = useHost();
  const travel = (verb: keyof typeof NAMES) => {
    const step = summary.value[verb];
    // A click that still waits for the kernel may make the step.
    const isPossible = !frozen.value && (step !== null || client.clicks.value.waiting > 0);
    return (
      <button
        type="button"
        // Not `disabled`, which would drop the focus when the last step is undone.
        aria-disabled={!isPossible}
        title={frozen.value ?? (step ? `${NAMES[verb]}: ${step}` : `Nothing to ${verb}`)}
        onClick={() => isPossible && action.run(verb, {})}
      >
        {NAMES[verb]}
      </button>
    );
  };
  return (
    <>
      {travel("undo")}
      {travel("redo")}
    </>
  );
}
