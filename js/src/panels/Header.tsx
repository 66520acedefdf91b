import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { useHost } from "../host/context";
import type { ModelSummary, Role } from "../protocol/generated";
import { useAction } from "../protocol/useAction";
import { Answer } from "../ui/Answer";
import { count, number, shortRole } from "../ui/format";
import { Glyphs } from "../ui/Glyphs";
import { PadOffer } from "./PadOffer";
import { UndoRedo } from "./UndoRedo";

const MOST_ROLES = 7;

export type Form = "settings" | "save";

export function Header(props: {
  form: Form | null;
  onForm(form: Form, by: HTMLElement): void;
  children: ComponentChildren;
}) {
  const host = useHost();
  const summary = host.summary.value;
  const frozen = host.frozen.value;
  const action = useAction();
  const [offersPad, setOffersPad] = useState(false);
  const lacksPad = !summary.roles.some((role) => role.name === "pad_token" && role.text);
  const opener = (form: Form) => ({
    "aria-expanded": props.form === form,
    onClick: (event: MouseEvent) => props.onForm(form, event.currentTarget as HTMLElement),
  });

  return (
    <div class="header">
      <div class="title">
        <strong title={summary.name}>{summary.name}</strong>
        <span class="muted facts">
          {summary.facts.map((fact, at) => (
            <span key={fact}>{at < summary.facts.length - 1 ? `${fact} · ` : fact}</span>
          ))}
        </span>
        {summary.read_only && <span class="pill quiet">read-only</span>}
        {summary.unsaved && <span class="pill quiet">unsaved</span>}
        <button type="button" {...opener("settings")}>
          Settings
        </button>
        {!summary.read_only && (
          <>
            <UndoRedo action={action} />
            <button
              type="button"
              class="primary"
              disabled={Boolean(frozen)}
              title={frozen ?? undefined}
              {...opener("save")}
            >
              Save…
            </button>
          </>
        )}
      </div>
      <Roles roles={summary.roles}>
        {lacksPad && (
          <button
            type="button"
            class={frozen ? "chip muted" : "chip action"}
            disabled={Boolean(frozen)}
            aria-expanded={offersPad}
            onClick={() => setOffersPad(!offersPad)}
          >
            pad not set
          </button>
        )}
        {summary.model && (
          <ModelChip model={summary.model} onSync={() => action.run("sync_model", {})} />
        )}
      </Roles>
      {lacksPad && offersPad && (
        <div role="group" aria-label="Choose a pad token" class="line flow">
          <PadOffer action={action} onDone={() => setOffersPad(false)} />
          <span class="muted">or choose any special token, and give it the role pad.</span>
        </div>
      )}
      {summary.read_only && <div class="muted">{summary.read_only}</div>}
      <Answer of={action} />
      {props.children}
    </div>
  );
}

function Roles({ roles, children }: { roles: Role[]; children: ComponentChildren }) {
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
      <span class={model.lacks_rows ? "chip error" : "chip"} title={model.name}>
        <span class="muted">{model.loaded ? "model" : "model files"}</span>{" "}
        {model.rows === null
          ? model.name
          : `${number(model.rows)} rows for ${count(span, "token")}`}
      </span>
      {model.unsaved && <span class="chip">model unsaved</span>}
      {(model.has_rows ? !model.in_step : model.has_other_ids) && (
        <button type="button" class="chip action" disabled={Boolean(frozen.value)} onClick={onSync}>
          {model.has_rows ? "Sync model" : "Sync ids"}
        </button>
      )}
    </>
  );
}
