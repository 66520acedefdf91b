import type { Ref } from "preact";
import { useState } from "preact/hooks";
import { useHost } from "../host/context";
import type { ModelSummary, Role } from "../protocol/generated";
import { useAction } from "../protocol/useAction";
import { count, number, shortRole } from "../ui/format";
import { Glyphs } from "../ui/Glyphs";
import { Refusal } from "../ui/Refusal";

const MOST_ROLES = 7;

export function Header(props: {
  saveButton: Ref<HTMLButtonElement>;
  saving: boolean;
  onSave(): void;
}) {
  const host = useHost();
  const summary = host.summary.value;
  const frozen = host.frozen.value;
  const action = useAction();
  const [notice, setNotice] = useState({ text: "", revision: -1 });
  const tell = (text: string) => setNotice({ text, revision: host.summary.peek().revision });
  const notes = host.client.notes.value;
  const told = [
    ...(notice.revision === summary.revision ? [notice.text] : []),
    ...(notes.revision === summary.revision ? notes.texts : []),
  ];

  const travel = (verb: "undo" | "redo", name: string) => (
    <button
      type="button"
      // Not `disabled`, which would drop the focus when the last step is undone.
      aria-disabled={!summary[verb] || Boolean(frozen)}
      title={frozen ?? (summary[verb] ? `${name}: ${summary[verb]}` : `Nothing to ${verb}`)}
      onClick={() => {
        if (!summary[verb] || frozen) return;
        action.run(verb, {}, (step) => tell(`${verb === "undo" ? "Undid" : "Redid"}: ${step}`));
      }}
    >
      {name}
    </button>
  );

  return (
    <div class="header">
      <div class="title">
        <strong title={summary.name}>{summary.name}</strong>
        <span class="muted facts" title={summary.facts.join(" · ")}>
          {summary.facts.join(" · ")}
        </span>
        {summary.read_only && <span class="pill quiet">read-only</span>}
        {summary.unsaved && <span class="pill quiet">unsaved</span>}
        {travel("undo", "Undo")}
        {travel("redo", "Redo")}
        <button
          ref={props.saveButton}
          type="button"
          class="primary"
          disabled={Boolean(frozen)}
          title={frozen ?? undefined}
          aria-expanded={props.saving}
          onClick={props.onSave}
        >
          Save…
        </button>
      </div>
      <Roles roles={summary.roles}>
        {summary.model && (
          <ModelChip model={summary.model} onSync={() => action.run("sync_model", {})} />
        )}
      </Roles>
      {summary.read_only && <div class="muted">{summary.read_only}</div>}
      <Refusal of={action} />
      <div role="status" class="notice">
        {told.map((text) => (
          <div key={`${summary.revision} ${text}`}>{text}</div>
        ))}
      </div>
    </div>
  );
}

function Roles({ roles, children }: { roles: Role[]; children: preact.ComponentChildren }) {
  const host = useHost();
  const [expanded, setExpanded] = useState(false);
  const hidden = roles.length > MOST_ROLES + 1 ? roles.length - MOST_ROLES : 0;
  return (
    <div class={expanded ? "chips all" : "chips"}>
      {roles
        .slice(0, expanded ? undefined : roles.length - hidden)
        .map(({ name, text, id, unsaved }) => (
          <button
            key={name}
            type="button"
            class={unsaved ? "chip error" : "chip"}
            title={unsaved ? `${name} is a plain attribute, which save_pretrained drops` : name}
            disabled={id === null}
            onClick={() => id !== null && host.open("Special tokens", id)}
          >
            <span class="muted">{shortRole(name)}</span> <Glyphs text={text} />{" "}
            <span class="muted">{id ?? (host.summary.value.can.encode ? "no id" : "")}</span>
          </button>
        ))}
      {!roles.some((role) => role.name === "pad_token") && (
        <span class="chip muted">pad not set</span>
      )}
      {hidden > 0 && (
        <button
          type="button"
          class="chip"
          aria-expanded={expanded}
          onClick={() => setExpanded(!expanded)}
        >
          {expanded ? "Fewer" : count(hidden, "more role")}
        </button>
      )}
      {children}
    </div>
  );
}

function ModelChip({ model, onSync }: { model: ModelSummary; onSync(): void }) {
  const { summary, frozen } = useHost();
  const { span } = summary.value;
  return (
    <>
      <span class={model.rows < span ? "chip error" : "chip"} title={model.name}>
        <span class="muted">model</span> {number(model.rows)} rows for {count(span, "token")}
      </span>
      {!model.in_step && (
        <button type="button" class="chip action" disabled={Boolean(frozen.value)} onClick={onSync}>
          Sync model
        </button>
      )}
    </>
  );
}
