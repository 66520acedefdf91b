import { useHost } from "../../host/context";
import type { Fit } from "../../protocol/generated";
import { Notes } from "../../ui/Answer";
import { count } from "../../ui/format";
import { CopyForm } from "../CopyForm";
import { Report } from "../SaveForm";

export function SaveCopy({ fit, size }: { fit: Fit; size: number | null }) {
  const { paths, summary } = useHost();
  const { model, corpus, revision } = summary.value;
  return (
    <CopyForm
      kind="pruned"
      folder={paths.pruned}
      recipe={size === null ? null : JSON.stringify([fit, size, corpus, revision])}
      hint={
        model?.has_rows
          ? `${model.name} is pruned with it. Yours stay as they are.`
          : "The ids change, and there is no model to be pruned with it."
      }
      onSave={(action, path, show) =>
        action.run("corpus_save_pruned", { fit, size: size ?? 0, path }, ({ pruned, report }) =>
          show(
            <>
              <Report saved={report} />
              <Notes notes={pruned.notes} />
              <div>
                It has {count(pruned.tokens_lost, "token")}
                {pruned.parameters_saved > 0 &&
                  ` and ${count(pruned.parameters_saved, "parameter")}`}{" "}
                fewer.
              </div>
            </>,
          ),
        )
      }
    />
  );
}
