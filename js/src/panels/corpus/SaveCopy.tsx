import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useHost } from "../../host/context";
import type { Fit, SavedCopy } from "../../protocol/generated";
import { useAction } from "../../protocol/useAction";
import { Notes } from "../../ui/Answer";
import { Line } from "../../ui/controls";
import { count } from "../../ui/format";
import { Refusal } from "../../ui/Refusal";
import { Progress } from "../../ui/Working";
import { Report } from "../SaveForm";

export function SaveCopy({ fit, size }: { fit: Fit; size: number | null }) {
  const { paths, summary } = useHost();
  const { model, corpus, revision } = summary.value;
  const path = paths.pruned.value.trim();
  const key = JSON.stringify([fit, size, path, corpus, revision]);
  const [last, setLast] = useState<{ key: string; copy: SavedCopy } | null>(null);
  const copy = last?.key === key ? last.copy : null;
  const action = useAction();
  const status = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (copy || action.running) status.current?.scrollIntoView({ block: "nearest" });
  }, [copy, action.running]);
  function save(): void {
    if (size === null || action.running) return;
    setLast(null);
    action.run("corpus_save_pruned", { fit, size, path }, (copy) => setLast({ key, copy }));
  }
  return (
    <>
      <div class="line">
        <Line
          label="Folder for the pruned copy"
          class="grow mono"
          placeholder="Folder"
          value={paths.pruned.value}
          onInput={action.clearing((text: string) => {
            paths.pruned.value = text;
          })}
          onEnter={save}
        />
        <button
          type="button"
          class="primary"
          disabled={size === null}
          aria-disabled={action.running}
          onClick={save}
        >
          Save a pruned copy
        </button>
      </div>
      <Refusal of={action} />
      <div ref={status} role="status" class="stack">
        {action.work && <Progress label="Saving" work={action.work} onStop={action.stop} />}
        {copy && (
          <>
            <Report saved={copy.report} />
            <Notes notes={copy.pruned.notes} />
            <div>
              It has {count(copy.pruned.tokens_lost, "token")}
              {copy.pruned.parameters_saved > 0 &&
                ` and ${count(copy.pruned.parameters_saved, "parameter")}`}{" "}
              fewer.
            </div>
          </>
        )}
      </div>
      {!copy && !action.running && (
        <span class="muted fine">
          {model?.loaded
            ? `${model.name} is pruned with it. Yours stay as they are.`
            : "The ids change, and no model is loaded to be pruned with it."}
        </span>
      )}
    </>
  );
}
