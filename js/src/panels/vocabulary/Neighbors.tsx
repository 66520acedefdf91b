import { useHost } from "../../host/context";
import { useRead } from "../../protocol/useRead";
import { Section } from "../../ui/controls";
import { Glyphs } from "../../ui/Glyphs";

/** Each answer reads every row of the model, so holding an arrow key must not ask for each token. */
const DELAY_MS = 150;

export function Neighbors({ id, onGoTo }: { id: number; onGoTo(id: number): void }) {
  const { summary, readsFiles } = useHost();
  const isWanted = summary.value.model?.loaded || readsFiles.value;
  const answer = useRead("neighbors", isWanted ? { id } : null, { delay: DELAY_MS });
  function read(): void {
    readsFiles.value = true;
  }
  if (!isWanted) {
    return (
      <Section title="Nearest in the model">
        <div class="line">
          <button type="button" onClick={read}>
            Read the embeddings
          </button>
        </div>
      </Section>
    );
  }
  return (
    <Section title="Nearest in the model">
      {answer.error ? (
        <span class="muted">{answer.error.message}</span>
      ) : (
        <div role="group" aria-label="Nearest tokens" class="neighbors" aria-busy={answer.stale}>
          {!answer.data && <span class="muted">Reading…</span>}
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
