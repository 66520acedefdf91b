import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { useHost } from "../host/context";
import type { CheckFinding } from "../protocol/generated";
import { useAction } from "../protocol/useAction";
import type { Answer } from "../protocol/useRead";
import { useRun } from "../protocol/useRun";
import { Told } from "../ui/Answer";
import { Check, Pane } from "../ui/controls";
import { Refusal } from "../ui/Refusal";
import { Working } from "../ui/Working";
import { TransplantForm } from "./CopyForm";

export type Runtime = "llama.cpp" | null;

export function Checks(props: {
  findings: Answer<CheckFinding[]>;
  runtime: Runtime;
  onRuntime(runtime: Runtime): void;
}) {
  const { findings, runtime } = props;
  const { stale } = findings;
  const { model } = useHost().summary.value;
  const running = useRun("run_findings", {});
  const data = findings.data && [...(running.fresh ?? []), ...findings.data];
  // Here, because a finding leaves when it is fixed, and its answer must stay.
  const action = useAction();
  const [clicked, setClicked] = useState("");
  const isBeside = data?.some(({ code }) => code === clicked);
  return (
    <>
      <Pane label="Findings" class="scroll" busy={stale}>
        <Refusal of={findings} />
        <div class="pinned">
          {!isBeside && <Refusal of={action} />}
          <Told of={action} />
        </div>
        {!data?.length && !findings.error && (
          <p class="empty">{data ? "No problems found." : "Checking…"}</p>
        )}
        <ul class="findings">
          {data?.map((finding) => (
            <Finding
              key={finding.code + finding.message}
              finding={finding}
              stale={stale}
              onFix={() => {
                setClicked(action.running ? "" : finding.code);
                action.run("fix", { code: finding.code, runtime });
              }}
            >
              {finding.code === clicked && <Refusal of={action} />}
            </Finding>
          ))}
        </ul>
      </Pane>
      <div class="toolbar footer">
        <Check on={runtime !== null} onChange={(on) => props.onRuntime(on ? "llama.cpp" : null)}>
          Also check for llama.cpp
        </Check>
        {model?.has_rows && (
          <button type="button" aria-disabled={running.work !== null} onClick={running.start}>
            {model.loaded ? "Run the model" : "Load and run the model"}
          </button>
        )}
        {running.fresh?.length === 0 && (
          <span role="status" class="good">
            It ran, and showed no further fault.
          </span>
        )}
        <Working on={running} />
      </div>
    </>
  );
}

function Finding(props: {
  finding: CheckFinding;
  stale: boolean;
  onFix(): void;
  children: ComponentChildren;
}) {
  const { finding, stale } = props;
  const host = useHost();
  const { code, severity, message, evidence, ids, sample, fix } = finding;
  const cut = message.search(/\. [A-Z]/) + 1 || message.length;
  const isForeign = code === "vocabulary-differs" && severity === "error";
  return (
    <li>
      <span class={`pill ${severity}`}>{severity}</span>
      <div class="grow wrap">
        <strong>{message.slice(0, cut)}</strong>
        <div class="muted">{message.slice(cut)}</div>
        {evidence && <div class="mono evidence">{evidence}</div>}
        <div class="line links">
          <span class="mono muted">{code}</span>
          {ids.map((id) => (
            <button key={id} type="button" class="link" onClick={() => host.open("Vocabulary", id)}>
              id {id}
            </button>
          ))}
          {sample !== null && host.summary.value.can.encode && (
            <button type="button" class="link" onClick={() => host.tryText(sample)}>
              Try in playground
            </button>
          )}
        </div>
        {fix && (
          <details>
            <summary class="link">Preview the fix</summary>
            <pre>{fix.code}</pre>
          </details>
        )}
        {isForeign && host.summary.value.model?.has_rows && (
          <div class="stack">
            <TransplantForm toOther={false} />
          </div>
        )}
        {props.children}
      </div>
      {fix && !host.summary.value.read_only && (
        <button
          type="button"
          // A stale finding's fix may no longer be the one that is previewed.
          disabled={stale || Boolean(host.frozen.value)}
          onClick={props.onFix}
        >
          {fix.label}
        </button>
      )}
    </li>
  );
}
