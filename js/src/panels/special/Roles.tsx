import { useRef } from "preact/hooks";
import { useHost } from "../../host/context";
import type { TokenDetail } from "../../protocol/generated";
import { useAction } from "../../protocol/useAction";
import { Answer } from "../../ui/Answer";
import { Line, Section } from "../../ui/controls";
import { shortRole } from "../../ui/format";
import { Switch } from "../Settings";

const USUAL_ROLES = "pad eos bos unk sep cls mask image boi eoi audio boa eoa video".split(" ");
const MOST_SUGGESTIONS = 8;

export function Roles(props: { token: TokenDetail; typed: string; onInput(typed: string): void }) {
  const { token, typed } = props;
  const host = useHost();
  const frozen = Boolean(host.frozen.value);
  const action = useAction();
  const held = host.summary.value.roles;
  const known = [...new Set([...USUAL_ROLES, ...held.map(({ name }) => shortRole(name))])];
  // Roles are shown without their suffix, so they may be typed without it.
  const exact = shortRole(typed.trim());
  const name = known.includes(exact)
    ? exact
    : shortRole(
        typed
          .trim()
          .toLowerCase()
          .replace(/[\s-]+/g, "_"),
      );
  const isName = /^[a-z_]\w*$/.test(name);
  const suggested = known.filter(
    (role) => resembles(role, name) && !token.roles.includes(fullName(role)),
  );

  function fullName(role: string): string {
    return held.find((own) => shortRole(own.name) === role)?.name ?? `${role}_token`;
  }
  const assign = (role: string) =>
    action.run("set_role", { role: fullName(role), id: token.id }, () => props.onInput(""));
  // A slip must not become a new role, so Enter on an unknown name only moves to the choices.
  const choices = useRef<HTMLDivElement>(null);
  const onEnter = () =>
    known.includes(exact) ? assign(exact) : choices.current?.querySelector("button")?.focus();
  return (
    <Section title="Roles">
      {token.roles.length > 0 && (
        <div class="line flow">
          {token.roles.map((role) => (
            <button
              key={role}
              type="button"
              class="chip action"
              aria-label={`Clear ${role}`}
              title={`Clear ${role}`}
              disabled={frozen}
              onClick={() => action.run("set_role", { role, id: null })}
            >
              {shortRole(role)} ×
            </button>
          ))}
        </div>
      )}
      <Line
        label="Role"
        placeholder="Pick a role, or type one"
        value={typed}
        disabled={frozen}
        onInput={action.clearing(props.onInput)}
        onEnter={onEnter}
      />
      <div ref={choices} role="group" aria-label="Suggested roles" class="line flow suggestions">
        {suggested.slice(0, MOST_SUGGESTIONS).map((role) => (
          <button
            key={role}
            type="button"
            class="chip"
            aria-label={`Assign ${fullName(role)}`}
            title={`Assign ${fullName(role)}`}
            disabled={frozen}
            onClick={() => assign(role)}
          >
            {role}
          </button>
        ))}
        {isName && !known.includes(name) && (
          <button
            type="button"
            class="chip wrapping"
            disabled={frozen}
            onClick={() => assign(name)}
          >
            New role: {fullName(name)}
          </button>
        )}
      </div>
      {name && !known.includes(exact) && (
        <div class="muted fine">
          {isName ? "Choose one of these." : "A role's name is letters, digits and _."}
        </div>
      )}
      {token.roles.includes("bos_token") && <Switch action={action} name="add_bos" />}
      {token.roles.includes("eos_token") && <Switch action={action} name="add_eos" />}
      <Answer of={action} />
    </Section>
  );
}

function resembles(role: string, typed: string): boolean {
  return role.startsWith(typed) || typed.startsWith(role);
}
