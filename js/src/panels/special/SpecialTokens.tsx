import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { SeenContext, useHost } from "../../host/context";
import type { SpecialRow } from "../../protocol/generated";
import { useRead } from "../../protocol/useRead";
import { type Column, type Cursor, Grid } from "../../table/Grid";
import { usePages } from "../../table/usePages";
import { Line, Pane, RolePills, Segmented } from "../../ui/controls";
import { Glyphs } from "../../ui/Glyphs";
import { Refusal } from "../../ui/Refusal";
import { AddTokens } from "./AddTokens";
import { Settings } from "./Settings";
import { RunEditor, TokenEditor } from "./TokenEditor";

export function SpecialTokens() {
  const host = useHost();
  const [filter, setFilter] = useState("");
  const [unfolded, setUnfolded] = useState<string[]>([]);
  const [cursor, setCursor] = useState<Cursor | null>(null);
  const [runKey, setRun] = useState<string | null>(null);
  const [side, setSide] = useState<"token" | "settings">("token");
  const [sought, setSought] = useState<{ id: number; several: boolean } | null>(null);
  const fetch = (start: number) => host.client.request("special_page", { filter, unfolded, start });
  const rows = usePages(filter, fetch, null, unfolded.join());
  const chosen = host.selected.value.at(-1);

  function seek(id: number, several = false): void {
    host.selected.value = [id];
    // What was typed while the kernel was still adding is newer, and stays.
    setFilter((typed) => (typed === filter ? "" : typed));
    setRun(null);
    setSide("token");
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
    host.selected.value = current.id === null ? [] : [current.id];
    setRun(current.size > 1 ? current.key : null);
    setSide("token");
  });

  const isOpen = (row: SpecialRow) => unfolded.includes(row.key);
  function fold(row: SpecialRow, open = !isOpen(row)): boolean {
    if (row.size === 1) return false;
    setUnfolded([...unfolded.filter((key) => key !== row.key), ...(open ? [row.key] : [])]);
    return true;
  }
  const keys: Record<string, boolean | undefined> = {
    ArrowRight: true,
    ArrowLeft: false,
    Enter: undefined,
  };

  const columns: Array<Column<SpecialRow>> = [
    { name: "id", class: "id", cell: (row) => row.id ?? "–" },
    {
      name: "token",
      class: "wider",
      cell: (row) => (
        <span class={row.nested ? "entry nested" : "entry"}>
          {row.size > 1 && (
            <span role="img" class="twisty" aria-label={isOpen(row) ? "unfolded" : "folded"}>
              {isOpen(row) ? "▾" : "▸"}
            </span>
          )}
          <span class="tail">
            <Glyphs text={row.text} />
          </span>
        </span>
      ),
    },
    { name: "roles", class: "medium", cell: (row) => <RolePills roles={row.roles} /> },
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
      <div class="split">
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
          onClick={(row) => fold(row)}
          onKey={(key, row) => key in keys && fold(row, keys[key])}
          empty={filter ? "No token matches." : "No added tokens yet. Type one above."}
        />
        <Pane label="Editor" class="pane side">
          <Segmented<typeof side>
            label="Edit"
            options={[
              ["token", "Token"],
              ["settings", "Settings"],
            ]}
            value={side}
            onChange={setSide}
          />
          <div class="stack" hidden={side !== "settings"}>
            <Settings />
          </div>
          <div class="stack" hidden={side !== "token"}>
            {exists && run && (
              <SeenContext.Provider value={rows.revision}>
                <RunEditor key={run.key} run={run} />
              </SeenContext.Provider>
            )}
            {exists && !run && <TokenEditor key={chosen} id={chosen} />}
          </div>
          {side === "token" && !exists && (
            <p class="muted">
              {host.summary.value.read_only
                ? "Choose a token that has an id to see its flags."
                : "Choose a token to rename it, give it a role or change how it is matched."}
            </p>
          )}
        </Pane>
      </div>
    </>
  );
}

function flagNames({ flags, id }: SpecialRow): string {
  if (!flags) return id === null ? "" : "ordinary";
  const on = Object.keys(flags).filter((flag) => flags[flag]);
  return on.join(", ") || "added";
}
