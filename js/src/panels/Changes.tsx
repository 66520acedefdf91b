import { useHost } from "../host/context";
import { useRead } from "../protocol/useRead";
import { CopyButton, Pane, Section } from "../ui/controls";
import { Refusal } from "../ui/Refusal";

export function Changes() {
  const { unsaved, saved_to: savedTo, model } = useHost().summary.value;
  const answer = useRead("history", {});
  const { data } = answer;
  if (answer.error) return <Refusal of={answer} />;
  if (!data) return <p class="empty">Loading…</p>;
  const isUnsaved = unsaved || model?.unsaved;
  const savedState = savedTo ? `Saved to ${savedTo}` : "Nothing to save";
  const state = isUnsaved ? "Unsaved changes" : savedState;
  const steps = [...data.done, ...data.undone];
  if (!steps.length) {
    return <p class="empty">No changes yet. Edits made here or in other cells will be listed.</p>;
  }
  return (
    <div class="split even" aria-busy={answer.stale}>
      <Pane label="History" class="pane">
        <strong class={savedTo && !isUnsaved ? "good wrap" : "wrap"}>{state}</strong>
        {model?.unsaved && (
          <div class="note">The model has unsaved changes. Include it when you save.</div>
        )}
        <Section title="History">
          <ol class="steps">
            {steps.map(({ description, outside }, index) => {
              const isUndone = index >= data.done.length;
              return (
                <li key={index} class={outside ? "outside" : ""}>
                  {isUndone ? <s class="muted">{description}</s> : description}{" "}
                  {isUndone && <span class="pill quiet">undone</span>}
                </li>
              );
            })}
          </ol>
        </Section>
        <Section title="Differences from the start">
          {data.differences.length ? (
            <ul class="steps">
              {data.differences.map((line) => (
                <li key={line}>{line}</li>
              ))}
            </ul>
          ) : (
            <span class="muted">None</span>
          )}
        </Section>
      </Pane>
      <Pane label="Code" class="pane">
        <div class="line">
          <span class="caption grow">The same edits in Python</span>
          <CopyButton text={() => data.code}>Copy code</CopyButton>
        </div>
        <pre>{data.code.length > 20_000 ? `${data.code.slice(0, 20_000)}…` : data.code}</pre>
      </Pane>
    </div>
  );
}
