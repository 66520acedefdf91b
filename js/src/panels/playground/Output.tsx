import type { ComponentChildren } from "preact";
import { useHost } from "../../host/context";
import type { Params } from "../../protocol/client";
import type { TraceView } from "../../protocol/generated";
import type { Answer } from "../../protocol/useRead";
import { CopyButton, Pane } from "../../ui/controls";
import { Refusal } from "../../ui/Refusal";
import { Counts } from "./Trace";

/** The right-hand side of a mode: the counts, then whatever the mode shows. */
export function Output(props: {
  answer: Answer<unknown>;
  trace: TraceView | null | undefined;
  ids: Params<"all_ids">;
  hint: string;
  children: ComponentChildren;
}) {
  const { client } = useHost();
  const { answer, trace } = props;
  return (
    <Pane label="Result" class="pane" busy={answer.stale}>
      <Refusal of={answer} />
      {!trace && !answer.error && <p class="empty">{answer.stale ? "Working…" : props.hint}</p>}
      {trace && (
        <div class="line top">
          <div class="grow">
            <Counts trace={trace} />
          </div>
          <CopyButton text={() => client.request("all_ids", props.ids)}>Copy ids</CopyButton>
        </div>
      )}
      {props.children}
    </Pane>
  );
}
