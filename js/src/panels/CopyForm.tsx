import type { Signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useHost } from "../host/context";
import { type Action, useAction } from "../protocol/useAction";
import { Notes } from "../ui/Answer";
import { Line } from "../ui/controls";
import { count } from "../ui/format";
import { Refusal } from "../ui/Refusal";
import { Progress } from "../ui/Working";
import { Report } from "./SaveForm";

/** A folder and a button that save a copy whose ids have moved. */
export function CopyForm(props: {
  /** As in "Save a pruned copy". */
  kind: string;
  folder: Signal<string>;
  /** What the copy is made from. Its result shows until this changes. Null if none can be made. */
  recipe: string | null;
  hint: string;
  onSave(action: Action, path: string, show: (result: ComponentChildren) => void): void;
}) {
  const { folder, recipe } = props;
  const path = folder.value.trim();
  const key = JSON.stringify([recipe, path]);
  const [last, setLast] = useState<{ key: string; result: ComponentChildren } | null>(null);
  const result = last?.key === key ? last.result : null;
  const action = useAction();
  const status = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (result || action.running) status.current?.scrollIntoView({ block: "nearest" });
  }, [result, action.running]);
  function save(): void {
    if (recipe === null || action.running) return;
    setLast(null);
    props.onSave(action, path, (shown) => setLast({ key, result: shown }));
  }
  return (
    <>
      <div class="line">
        <Line
          label={`Folder for the ${props.kind} copy`}
          class="grow mono"
          placeholder="Folder"
          value={folder.value}
          onInput={action.clearing((text: string) => {
            folder.value = text;
          })}
          onEnter={save}
        />
        <button
          type="button"
          class="primary"
          disabled={recipe === null}
          aria-disabled={action.running}
          onClick={save}
        >
          Save a {props.kind} copy
        </button>
      </div>
      <Refusal of={action} />
      <div ref={status} role="status" class="stack">
        {action.work && <Progress label="Saving" work={action.work} onStop={action.stop} />}
        {result}
      </div>
      {!result && !action.running && <span class="muted fine">{props.hint}</span>}
    </>
  );
}

/** Saves a copy of the model for the other side of a diff, or else for this tokenizer. */
export function TransplantForm({ toOther }: { toOther: boolean }) {
  const { paths, epoch } = useHost();
  return (
    <CopyForm
      kind="transplanted"
      folder={paths.transplanted}
      recipe={epoch.value}
      hint="Tokens that read the same keep their rows. Your model stays as it is."
      onSave={(action, path, show) =>
        action.run("save_transplant", { to_other: toOther, path }, ({ transplant, report }) =>
          show(
            <>
              <Report saved={report} />
              <div>
                Copied {count(transplant.copied, "row")} and dropped{" "}
                {count(transplant.dropped, "token")}.
                {transplant.started > 0 &&
                  ` Started ${count(transplant.started, "row")} from old pieces, to be trained.`}
              </div>
              <Notes notes={transplant.notes} />
            </>,
          ),
        )
      }
    />
  );
}
