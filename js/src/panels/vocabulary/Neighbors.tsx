import { useRead } from "../../protocol/useRead";
import { Section } from "../../ui/controls";
import { Glyphs } from "../../ui/Glyphs";

/** Each answer reads every row of the model, so holding an arrow key must not ask for each token. */
const DELAY_MS = 150;

export function Neighbors({ id, onGoTo }: { id: number; onGoTo(id: number): void }) {
  const answer = useRead("neighbors", { id }, { delay: DELAY_MS });
  return (
    <Section title="Nearest in the model">
      {answer.error ? (
        <span class="muted">{answer.error.message}</span>
      ) : (
        <div role="group" aria-label="Nearest tokens" class="neighbors" aria-busy={answer.stale}>
          {answer.data?.map((token, rank) => (
            <button
              key={rank}
              type="button"
              class="plain"
              title={`Id ${token.id}, with a cosine of ${token.score.toFixed(4)}`}
              onClick={() => onGoTo(token.id)}
            >
              <Glyphs text={token.text} />
              <span class="muted">{token.score.toFixed(2)}</span>
            </button>
          ))}
        </div>
      )}
    </Section>
  );
}
