import type { Action } from "../protocol/useAction";
import { useRead } from "../protocol/useRead";

/** The button that gives the tokenizer a pad token, chosen as the checks would choose it. */
export function PadOffer({ action, onDone }: { action: Action; onDone?(): void }) {
  const { data, stale, error } = useRead("findings", {});
  const found = data?.find(({ code }) => code === "pad-missing");
  const fix = found?.fix;
  if (!fix) {
    const reason = error?.message ?? (stale ? "Looking for a token…" : found?.message);
    return <span class="muted">{reason}</span>;
  }
  return (
    <button
      type="button"
      class="wrapping"
      disabled={stale}
      onClick={() => action.run("fix", { code: "pad-missing" }, onDone)}
    >
      {fix.label}
    </button>
  );
}
