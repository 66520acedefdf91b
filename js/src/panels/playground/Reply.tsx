import { useLayoutEffect, useRef } from "preact/hooks";
import { useHost } from "../../host/context";
import type { ReplyView } from "../../protocol/generated";
import type { Run } from "../../protocol/useRun";
import { Section } from "../../ui/controls";
import { Working } from "../../ui/Working";
import { Trace } from "./Trace";

export function ReplyButton({ run }: { run: Run<ReplyView> }) {
  if (!useHost().summary.value.model?.can_reply) return null;
  return (
    <button type="button" aria-disabled={run.work !== null} onClick={run.start}>
      Reply
    </button>
  );
}

/** What the model wrote, and why it ended. */
export function Reply({ of: run }: { of: Run<ReplyView> }) {
  const reply = run.fresh;
  const root = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => root.current?.scrollIntoView({ block: "nearest" }), [reply]);
  if (!reply) return <Working on={run} counted />;
  return (
    <div ref={root} role="group" aria-label="The model's reply">
      <Section title="The model's reply">
        <div class={reply.has_stopped ? "good" : "harm"}>{reply.reason}</div>
        <Trace brief label="Tokens of the reply" trace={reply.trace} onPage={() => {}} />
      </Section>
    </div>
  );
}
