import { useId, useState } from "preact/hooks";
import { SeenContext, useHost } from "../../host/context";
import type { SpecialRow, TokenDetail } from "../../protocol/generated";
import { useAction } from "../../protocol/useAction";
import { useRead } from "../../protocol/useRead";
import { Check, Line, Section } from "../../ui/controls";
import { count, shortRole } from "../../ui/format";
import { Glyphs } from "../../ui/Glyphs";
import { Refusal } from "../../ui/Refusal";

const FLAGS = {
  special: "special",
  lstrip: "strip spaces on the left",
  rstrip: "strip spaces on the right",
  single_word: "whole words only",
  normalized: "match after normalizing",
};
const USUAL_ROLES = "pad eos bos unk sep cls mask image boi eoi audio boa eoa video".split(" ");

export function TokenEditor({ id }: { id: number }) {
  const answer = useRead("token_detail", { id });
  const token = answer.data;
  if (!token) return <Refusal of={answer} />;
  return (
    <SeenContext.Provider value={answer.revision}>
      <Name key={token.token} token={token} />
      <Roles token={token} />
      <Flags first={id} last={id} flags={token.flags} />
      <Remove first={id} last={id} locked={token.locked.remove} />
    </SeenContext.Provider>
  );
}

export function RunEditor({ run }: { run: SpecialRow }) {
  const [first, last] = [run.id ?? 0, run.last_id ?? 0];
  return (
    <>
      <Section title={`${count(run.size, "token")}, ids ${first} to ${last}`}>
        <Glyphs text={run.text} />
      </Section>
      <Flags first={first} last={last} flags={run.flags} />
      <Remove first={first} last={last} />
    </>
  );
}

function Name({ token }: { token: TokenDetail }) {
  const locked = useHost().frozen.value ?? token.locked.rename;
  const [name, setName] = useState(token.token);
  const action = useAction();
  // An input drops line breaks, so only a real edit may send its value.
  const changed = name !== token.token;
  const rename = () => changed && action.run("rename", { id: token.id, name });
  return (
    <Section title={`Token text (keeps id ${token.id})`}>
      <div class="line">
        <Line
          label="Token name"
          class="grow mono"
          value={name}
          disabled={Boolean(locked)}
          onInput={action.clearing(setName)}
          onEnter={rename}
        />
        {changed && (
          <button type="button" aria-disabled={action.running} onClick={rename}>
            Rename
          </button>
        )}
      </div>
      {/[^!-~]/.test(name) && <Glyphs text={name} />}
      {token.locked.rename && <div class="muted fine">{token.locked.rename}</div>}
      <Refusal of={action} />
    </Section>
  );
}

function Roles({ token }: { token: TokenDetail }) {
  const frozen = Boolean(useHost().frozen.value);
  const [typed, setTyped] = useState("");
  const action = useAction();
  const list = useId();
  const name = typed.trim();
  // Roles are shown without their suffix, so they may be typed without it.
  const role = /^\w+$/.test(name) && !/_token/.test(name) ? `${name.toLowerCase()}_token` : name;
  const assign = () => name && action.run("set_role", { role, id: token.id }, () => setTyped(""));
  return (
    <Section title="Roles">
      {token.roles.length > 0 && (
        <div class="line flow">
          {token.roles.map((held) => (
            <button
              key={held}
              type="button"
              class="chip action"
              aria-label={`Clear ${held}`}
              title={`Clear ${held}`}
              disabled={frozen}
              onClick={() => action.run("set_role", { role: held, id: null })}
            >
              {shortRole(held)} ×
            </button>
          ))}
        </div>
      )}
      <div class="line">
        <Line
          label="Role"
          class="grow"
          placeholder="pad, audio…"
          list={list}
          value={typed}
          disabled={frozen}
          onInput={action.clearing(setTyped)}
          onEnter={assign}
        />
        <button
          type="button"
          disabled={frozen}
          aria-disabled={action.running || !name}
          onClick={assign}
        >
          Assign
        </button>
      </div>
      <datalist id={list}>
        {USUAL_ROLES.map((usual) => (
          <option key={usual} value={`${usual}_token`} />
        ))}
      </datalist>
      <Refusal of={action} />
    </Section>
  );
}

interface Range {
  first: number;
  last: number;
}

function Flags({ first, last, flags }: Range & { flags: Record<string, boolean> | null }) {
  const frozen = useHost().frozen.value;
  const action = useAction();
  return (
    <Section title="Matching">
      {flags ? (
        Object.entries(FLAGS).map(([flag, label]) => (
          <Check
            key={flag}
            on={flags[flag] ?? false}
            locked={frozen}
            onChange={(on) => action.run("set_flags", { first, last, flags: { [flag]: on } })}
          >
            {label}
          </Check>
        ))
      ) : (
        <span class="muted">Only added tokens have flags.</span>
      )}
      <Refusal of={action} />
    </Section>
  );
}

function Remove({ first, last, locked }: Range & { locked?: string }) {
  const host = useHost();
  const action = useAction();
  const deselect = () => {
    host.selected.value = [];
  };
  return (
    <div class="section">
      <div>
        <button
          type="button"
          disabled={Boolean(host.frozen.value ?? locked)}
          onClick={() => action.run("remove", { first, last }, deselect)}
        >
          {first === last ? "Remove" : `Remove ${count(last - first + 1, "token")}`}
        </button>
      </div>
      {locked && <div class="muted fine">{locked}</div>}
      <Refusal of={action} />
    </div>
  );
}
