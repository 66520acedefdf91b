import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { SeenContext, useHost } from "../../host/context";
import type { Role, SpecialRow } from "../../protocol/generated";
import { useAction } from "../../protocol/useAction";
import { useRead } from "../../protocol/useRead";
import { Entry } from "../../table/Entry";
import { type Column, type Cursor, Grid } from "../../table/Grid";
import { useFolding } from "../../table/useFolding";
import { usePages } from "../../table/usePages";
import { Told } from "../../ui/Answer";
import { Line, Pane, RolePills } from "../../ui/controls";
import { shortRole } from "../../ui/format";
import { Refusal } from "../../ui/Refusal";
import { AddTokens } from "./AddTokens";
import { RunEditor, TokenEditor } from "./TokenEditor";

export function SpecialTokens() {
  const host = useHost();
  const [filter, setFilter] = useState("");
  const { unfolded, isOpen, ...folding } = useFolding<SpecialRow>();
  const [cursor, setCursor] = useState<Cursor | null>(null);
  const [runKey, setRun] = useState<string | null>(null);
  const [sought, setSought] = useState<{ id: number; several: boolean } | null>(null);
  const fetch = (start: number) => host.client.request("special_page", { filter, unfolded, start });
  const rows = usePages(filter, fetch, null, unfolded.join());
  const { chosen, choose, onTyping } = useChosen();
  // Here, because the editor leaves with its token, and the answer must stay.
  const removing = useAction();

  function seek(id: number, several = false): void {
    choose(id);
    // What was typed while the kernel was still adding is newer, and stays.
    setFilter((typed) => (typed === filter ? "" : typed));
    setRun(null);
    setSought({ id, several });
  }
  const target = host.targets["Special tokens"].value;
  useLayoutEffect(() => void (target && seek(target.id)), [target]);

  // The cursor may land on a row that has not been fetched yet, so choosing waits for it.
  const pending = useRef<Cursor | null>(null);
  const position = useRead("special_position", sought && { unfolded, id: sought.id });
  useLayoutEffect(() => {
    if (sought === null || position.stale) return;
    const found = position.data === null || filter ? null : { index: position.data, centre: true };
    setCursor(found);
    if (sought.several) pending.current = found; // So that a new run is chosen whole.
    setSought(null);
  });

  const current = cursor ? rows.at(cursor.index) : undefined;
  useLayoutEffect(() => {
    if (!current || rows.stale || pending.current !== cursor) return;
    pending.current = null;
    choose(current.id);
    setRun(current.size > 1 ? current.key : null);
  });

  const columns: Array<Column<SpecialRow>> = [
    { name: "id", class: "id", cell: (row) => row.id ?? "–" },
    {
      name: "token",
      class: "wider",
      cell: (row) => <Entry row={row} text={row.text} open={isOpen(row)} />,
    },
    { name: "roles", class: "roles", cell: (row) => <RolePills roles={row.roles} /> },
    {
      name: "flags",
      class: "flags muted",
      cell: (row) => <span title={flagNames(row)}>{flagNames(row)}</span>,
    },
    { name: "note", class: "large muted", cell: (row) => row.note },
  ];
  // An edit can reshape the run, and its old ids may then be other tokens.
  const run = current?.key === runKey ? current : null;
  const exists = chosen !== undefined && chosen < host.summary.value.span && (run || !runKey);

  return (
    <>
      <AddTokens onAdded={seek}>
        <Line
          search
          label="Filter special tokens"
          class="filter"
          placeholder="Filter"
          value={filter}
          onInput={(text) => {
            setFilter(text);
            setCursor(null);
          }}
        />
      </AddTokens>
      <Refusal of={rows} />
      <div class="split" style={{ "--roles": `${rolesWidth(host.summary.value.roles)}px` }}>
        <Grid
          label="Special tokens"
          rows={rows}
          columns={columns}
          cursor={cursor}
          onCursor={(index) => {
            pending.current = { index };
            setCursor(pending.current);
          }}
          isSelected={(row) => (runKey ? row.key === runKey : row.id === chosen && row.size === 1)}
          {...folding}
          empty={filter ? "No token matches." : "There are no added tokens."}
        />
        <Pane label="Editor" class="pane side">
          {exists && run && (
            <SeenContext.Provider value={rows.revision}>
              <RunEditor key={run.key} run={run} removing={removing} />
            </SeenContext.Provider>
          )}
          {exists && !run && (
            <TokenEditor key={chosen} id={chosen} removing={removing} onTyping={onTyping} />
          )}
          <Told of={removing} />
          {!exists && (
            <p class="muted">
              {host.summary.value.read_only
                ? "Choose a token to see its flags. One without an id has none."
                : "Choose a token to rename it, give it a role or change how it is matched."}
            </p>
          )}
        </Pane>
      </div>
    </>
  );
}

/** Room for the token with the most roles, within reason. */
function rolesWidth(roles: Role[]): number {
  const widths = new Map<string, number>();
  for (const { name, text } of roles) {
    widths.set(text, (widths.get(text) ?? 16) + 18 + 7 * shortRole(name).length);
  }
  return Math.min(170, Math.max(60, ...widths.values()));
}

function flagNames({ flags, id }: SpecialRow): string {
  if (!flags) return id === null ? "" : "ordinary";
  const on = Object.keys(flags).filter((flag) => flags[flag]);
  return on.join(", ") || "added";
}

/** The token in the editor follows the selection, but not away from what is being typed for it. */
function useChosen() {
  const { selected } = useHost();
  const [held, setHeld] = useState<number | null>(null);
  const chosen = held ?? (selected.value.length === 1 ? selected.value[0] : undefined);
  return {
    chosen,
    choose(id: number | null): void {
      setHeld(null);
      selected.value = id === null ? [] : [id];
    },
    onTyping: (isTyping: boolean) => setHeld(isTyping ? (chosen ?? null) : null),
  };
}
