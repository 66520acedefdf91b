import { useState } from "preact/hooks";
import { useHost } from "../../host/context";
import type { DiffSummary } from "../../protocol/generated";
import { Toggle } from "../../ui/controls";
import { TransplantForm } from "../CopyForm";
import { TakeTokens } from "../TakeTokens";

/** What the first tokenizer, or its model, can take from the second. */
export function Surgery({ diff, onTaken }: { diff: DiffSummary; onTaken(): void }) {
  const { read_only: readOnly, model } = useHost().summary.value;
  const [form, setForm] = useState<"take" | "move" | null>(null);
  const hasAdded = diff.counts.some(([area]) => area === "added");
  const hasOtherTokens = diff.verdict === "incompatible" || diff.verdict === "extended";
  // An open form stays, since its answer must.
  const offersTake =
    form === "take" || (!readOnly && (hasAdded || diff.verdict === "incompatible"));
  const offersMove = form === "move" || (model?.has_rows && hasOtherTokens);
  if (!offersTake && !offersMove) return null;
  const [first, second] = diff.names;
  return (
    <div role="group" aria-label="Surgery" class="stack">
      <div class="line flow">
        {offersTake && (
          <Toggle on={form === "take"} onChange={(on) => setForm(on ? "take" : null)}>
            Take its tokens…
          </Toggle>
        )}
        {offersMove && (
          <Toggle on={form === "move"} onChange={(on) => setForm(on ? "move" : null)}>
            Move the model to it…
          </Toggle>
        )}
        <span class="muted wrap">
          {form === "take" && `${first} gains the tokens that only ${second} has. No id moves.`}
          {form === "move" && `A copy of ${model?.name} gets the tokenizer ${second}.`}
        </span>
      </div>
      {form === "take" && <TakeTokens onTaken={onTaken} />}
      {form === "move" && <TransplantForm toOther />}
    </div>
  );
}
