import { useContext, useLayoutEffect, useState } from "preact/hooks";
import { SeenContext, useHost } from "../../host/context";
import type { SpecialRow, TokenDetail } from "../../protocol/generated";
import { type Action, useAction, useIntent } from "../../protocol/useAction";
import { useRead } from "../../protocol/useRead";
import { Answer } from "../../ui/Answer";
import { Check, Line, RolePills, Section } from "../../ui/controls";
import { count } from "../../ui/format";
import { Glyphs } from "../../ui/Glyphs";
import { Refusal } from "../../ui/Refusal";
import { Roles } from "./Roles";

const FLAGS = {
  special: "special",
  lstrip: "strip spaces on the left",
  rstrip: "strip spaces on the right",
  single_word: "whole words only",
  normalized: "match after normalizing",
};

export function TokenEditor(props: { id: number; removing: Action; onTyping(is: boolean): void }) {
  const { id } = props;
  const { summary, newNames } = useHost();
  const answer = useRead("token_detail", { id });
  const token = answer.data;
  const [role, setRole] = useState("");
  const isTyping = Boolean(role) || newNames.value.has(id);
  useLayoutEffect(() => {
    props.onTyping(isTyping);
    return () => props.onTyping(false);
  }, [isTyping]);
  if (!token) return <Refusal of={answer} />;
  if (summary.value.read_only) {
    return (
      <Section title={`Token ${id}`}>
        <Glyphs text={token.token} />
        <div>
          <RolePills roles={token.roles} />
        </div>
        <FlagList flags={token.flags} />
      </Section>
    );
  }
  return (
    <SeenContext.Provider value={answer.revision}>
      <Name token={token} />
      <Roles token={token} typed={role} onInput={setRole} />
      <Flags first={id} last={id} flags={token.flags} />
      <Remove first={id} last={id} action={props.removing} locked={token.locked.remove} />
    </SeenContext.Provider>
  );
}

export function RunEditor({ run, removing }: { run: SpecialRow; removing: Action }) {
  const [first, last] = [run.id ?? 0, run.last_id ?? 0];
  return (
    <>
      <Section title={`${count(run.size, "token")}, ids ${first} to ${last}`}>
        <Glyphs text={run.text} />
      </Section>
      {useHost().summary.value.read_only ? (
        <FlagList flags={run.flags} />
      ) : (
        <>
          <Flags first={first} last={last} flags={run.flags} />
          <Remove first={first} last={last} action={removing} />
        </>
      )}
    </>
  );
}

/** In quotes where the bare name would be trimmed, or read as something else. */
const asTyped = (name: string): string =>
  /^[\s"]|\s$|[\n\r\t]|\{\d+\.\./.test(name) ? JSON.stringify(name) : name;

function Name({ token }: { token: TokenDetail }) {
  const { frozen, newNames } = useHost();
  const locked = frozen.value ?? token.locked.rename;
  const action = useAction();
  const present = asTyped(token.token);
  const name = newNames.value.get(token.id)?.typed ?? present;
  function setName(typed: string): void {
    const others = [...newNames.peek()].filter(([id]) => id !== token.id);
    const draft = { typed, old: token.token };
    newNames.value = new Map(typed === present ? others : [...others, [token.id, draft]]);
  }
  // Another cell may have renamed the token, even to the very name that is typed.
  useLayoutEffect(() => setName(name), [present]);
  const changed = name !== present;
  const rename = () =>
    changed && action.run("rename", { id: token.id, name }, () => setName(present));
  return (
    <Section title={`Token name (keeps id ${token.id})`}>
      <Line
        label="Token name"
        class="mono"
        value={name}
        disabled={Boolean(locked)}
        onInput={action.clearing(setName)}
        onEnter={rename}
      />
      {/[^!-~]/.test(name.trim()) && <Glyphs text={name.trim()} />}
      {changed && (
        <div class="line">
          <button type="button" class="primary" onClick={rename}>
            Rename
          </button>
          <button type="button" onClick={() => action.clearing(setName)(present)}>
            Keep the name
          </button>
        </div>
      )}
      {token.locked.rename && <div class="muted fine">{token.locked.rename}</div>}
      <Answer of={action} />
    </Section>
  );
}

interface Range {
  first: number;
  last: number;
}

type FlagValues = Record<string, boolean> | null;

function FlagList({ flags }: { flags: FlagValues }) {
  const on = Object.entries(FLAGS).filter(([flag]) => flags?.[flag]);
  return <span class="muted">{on.map(([, label]) => label).join(", ") || "No flags"}</span>;
}

function Flags({ first, last, flags }: Range & { flags: FlagValues }) {
  const frozen = useHost().frozen.value;
  const action = useAction();
  const [shown, intend] = useIntent(action, flags ?? {});
  return (
    <Section title="Flags">
      {flags ? (
        Object.entries(FLAGS).map(([flag, label]) => (
          <Check
            key={flag}
            on={shown[flag] ?? false}
            locked={frozen}
            onChange={(on) => {
              intend({ [flag]: on });
              action.run("set_flags", { first, last, flags: { [flag]: on } });
            }}
          >
            {label}
          </Check>
        ))
      ) : (
        <span class="muted">Only added tokens have flags.</span>
      )}
      <Answer brief of={action} />
    </Section>
  );
}

function Remove({ first, last, action, locked }: Range & { action: Action; locked?: string }) {
  const host = useHost();
  const seen = useContext(SeenContext);
  useLayoutEffect(() => action.forget, [first, last]);
  const deselect = () => {
    host.selected.value = [];
  };
  return (
    <div class="section">
      <div>
        <button
          type="button"
          disabled={Boolean(host.frozen.value ?? locked)}
          onClick={() => action.run("remove", { first, last }, deselect, seen)}
        >
          {first === last ? "Remove" : `Remove ${count(last - first + 1, "token")}`}
        </button>
      </div>
      {locked && <div class="muted fine">{locked}</div>}
      <Refusal of={action} />
    </div>
  );
}
