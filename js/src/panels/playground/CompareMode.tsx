import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useHost } from "../../host/context";
import { useAction } from "../../protocol/useAction";
import { useRead } from "../../protocol/useRead";
import { Area, Check, Line, Pane } from "../../ui/controls";
import { Refusal } from "../../ui/Refusal";
import { Counts, Trace } from "./Trace";
import { usePaging } from "./usePaging";

export function CompareMode({ modes }: { modes: JSX.Element }) {
  const { text } = useHost();
  const [special, setSpecial] = useState(true);
  const [source, setSource] = useState("");
  const [version, setVersion] = useState(0);
  const [start, setStart] = usePaging(text.value);
  const answer = useRead(
    "compare",
    { text: text.value, add_special_tokens: special, start },
    { version },
  );
  const action = useAction();
  const changed = () => setVersion(version + 1);
  const load = () =>
    action.run("compare_with", { source }, () => {
      setSource("");
      changed();
    });
  return (
    <>
      <div class="toolbar">
        {modes}
        <Check on={special} onChange={setSpecial}>
          special tokens
        </Check>
        <Line
          label="Another tokenizer"
          class="grow mono"
          placeholder="Hub name or folder"
          value={source}
          onInput={setSource}
          onEnter={load}
        />
        <button type="button" aria-disabled={action.running} onClick={load}>
          {action.running ? "Loading…" : "Load"}
        </button>
      </div>
      <Refusal of={action.error ? action : answer} />
      <div class="toolbar">
        <Area
          label="Text"
          class="grow"
          rows={2}
          placeholder="Type or paste text"
          value={text.value}
          onInput={(value) => {
            text.value = value;
          }}
        />
      </div>
      <div class="split columns">
        {answer.data?.map(({ name, trace, error, other }, at) => (
          <Pane key={at} label={name} class="pane" busy={answer.stale}>
            <div class="line">
              <strong class="grow wrap">{name}</strong>
              {other !== null && (
                <button
                  type="button"
                  class="plain"
                  aria-label={`Stop comparing with ${name}`}
                  onClick={() => action.run("compare_without", { other }, changed)}
                >
                  ×
                </button>
              )}
            </div>
            {error && <div class="refusal">{error}</div>}
            {trace && <Counts trace={trace} />}
            {trace && (
              <Trace
                brief
                foreign={other !== null}
                label={`Tokens of ${name}`}
                trace={trace}
                onPage={setStart}
              />
            )}
          </Pane>
        ))}
        {answer.data?.length === 1 && (
          <p class="pane empty">Load another tokenizer above to see it beside this one.</p>
        )}
      </div>
    </>
  );
}
