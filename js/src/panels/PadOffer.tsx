import type { Action } from "../protocol/useAction";
import { useRead } from "../protocol/useRead";

/** The button that gives the tokenizer a pad token, chosen as the checks would choose it. */
export function PadOffer({ action, onDone }: { action: Action; onDone?(): void }) {
  const { data, stale, error } = useRead("findings", {});
  const fix = data?.find(({ code }) => code === "pad-missing")?.fix;
  if (!fix) return <span class="muted">{error?.message ?? (stale && "Looking for a token…")}</span>;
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
