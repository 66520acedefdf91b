import type { ComponentChildren } from "preact";
import { useHost } from "../../host/context";
import type { Params } from "../../protocol/client";
import type { TraceView } from "../../protocol/generated";
import type { Answer } from "../../protocol/useRead";
import { CopyButton, Pane } from "../../ui/controls";
import { Refusal } from "../../ui/Refusal";
import { Counts } from "./Counts";

type Source = Omit<Params<"copy">, "what">;

export function Copy(props: { source: Source; what: Params<"copy">["what"]; children: string }) {
  const { client } = useHost();
  const text = () => client.request("copy", { ...props.source, what: props.what });
  return <CopyButton text={text}>{props.children}</CopyButton>;
}

/** The right-hand side of a mode: the counts, then whatever the mode shows. */
export function Output(props: {
  answer: Answer<unknown>;
  trace: TraceView | null | undefined;
  source: Source;
  /** The buttons that run the model. */
  actions?: ComponentChildren;
  hint: string;
  children: ComponentChildren;
}) {
  const { answer, trace, source } = props;
  return (
    <Pane label="Result" class="pane" busy={answer.stale}>
      <Refusal of={answer} />
      {!trace && !answer.error && <p class="empty">{answer.stale ? "Working…" : props.hint}</p>}
      {trace && (
        <div class="line flow">
          <Counts counts={trace.counts} />
          {props.actions}
          {!source.text && (
            <Copy source={source} what="text">
              Copy text
            </Copy>
          )}
          <Copy source={source} what="ids">
            Copy ids
          </Copy>
        </div>
      )}
      {props.children}
    </Pane>
  );
}
