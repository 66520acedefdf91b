import { count, number } from "../../ui/format";

const EXTRA_COUNTS = {
  trained: ["trained on", "quiet"],
  inserted: ["from the post-processor", "quiet"],
  padding: ["padding", "quiet"],
  ignored: ["of -100", "quiet"],
  cut: ["cut", "warning"],
  unknown: ["unknown", "error"],
  dropped: ["dropped", "error"],
  invalid: ["without a token", "warning"],
  from_content: ["from message content", "error"],
};

export function Counts({ counts, brief }: { counts: Record<string, number>; brief?: boolean }) {
  return (
    <div role="status" class="line flow counts">
      <strong>{count(counts.tokens ?? 0, "token")}</strong>
      {!brief && (
        <span class="muted">
          {count(counts.characters ?? 0, "character")} · {count(counts.bytes ?? 0, "byte")}
        </span>
      )}
      {Object.entries(EXTRA_COUNTS).map(([name, [label, tone]]) => {
        const amount = counts[name];
        if (brief && tone === "quiet") return null;
        if (amount === undefined || (!amount && name !== "trained")) return null;
        return (
          <span key={name} class={`pill ${tone}`}>
            {number(amount)} {label}
          </span>
        );
      })}
    </div>
  );
}
