import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useHost } from "../host/context";
import { STARTING } from "../protocol/client";
import type { SaveReport } from "../protocol/generated";
import { useAction } from "../protocol/useAction";
import { useRead } from "../protocol/useRead";
import { Notes } from "../ui/Answer";
import { Check, Line, Section } from "../ui/controls";
import { Refusal } from "../ui/Refusal";
import { Progress } from "../ui/Working";

/** A preview of a folder that holds files tries a save, so it waits for a pause in the typing. */
const PREVIEW_DELAY_MS = 200;

export function SaveForm(props: {
  /** Null until a folder is typed. */
  typed: string | null;
  /** A max length that was typed and could not be applied. */
  maxLength: string | null;
  onPath(path: string): void;
  onClose(): void;
}) {
  const { summary } = useHost();
  const origin = useRead("origin", {}).data;
  const offered = summary.value.saved_to ?? origin;
  const path = props.typed ?? offered ?? "";
  const [last, setLast] = useState<{ path: string; saved: SaveReport; revision: number } | null>(
    null,
  );
  const { model } = summary.value;
  const [choice, setChoice] = useState<boolean | null>(null);
  const withModel = Boolean(model?.has_weights && (choice ?? model.unsaved));
  // The result shows until anything changes, whatever is still unsaved.
  const isCurrent = last?.path === path && summary.value.revision <= last.revision;
  const saved = isCurrent ? last.saved : null;
  const action = useAction();
  const wanted = { path: path.trim(), with_model: withModel };
  const destination = useRead("destination", wanted.path ? wanted : null, {
    delay: PREVIEW_DELAY_MS,
  });
  const errors = useRead("findings", {}).data?.filter((found) => found.severity === "error") ?? [];
  const target = destination.data?.plan;
  const nothingReplaced = destination.data?.exists
    ? "Nothing in this folder is replaced."
    : "This folder will be created.";
  const occupants = [target?.other_tokenizer, target?.other_model].filter(Boolean);

  // Selected, so that typing replaces it.
  const line = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (props.typed === null && !last) line.current?.querySelector("input")?.select();
  }, [offered]);

  const save = () => {
    setLast(null);
    setChoice(withModel);
    action.run("save", wanted, (report, revision) => setLast({ path, saved: report, revision }));
  };
  // A click that comes before the preview waits for it, and is dropped if that has a warning.
  const [waitingFor, setWaitingFor] = useState<string | null>(null);
  useLayoutEffect(() => {
    if (waitingFor === null || destination.stale) return;
    setWaitingFor(null);
    if (waitingFor === path && !occupants.length) save();
  });
  const isBusy = action.running || waitingFor !== null;
  function onSave(): void {
    if (isBusy) return;
    if (destination.stale) setWaitingFor(path);
    else save();
  }
  function onStop(): void {
    setWaitingFor(null);
    action.stop();
  }
  return (
    <>
      <Section title="Folder">
        <div ref={line} class="line">
          <Line
            label="Folder"
            class="grow mono"
            placeholder="my-tokenizer"
            value={path}
            onInput={action.clearing(props.onPath)}
            onEnter={onSave}
          />
          <button type="button" class="primary" aria-disabled={isBusy} onClick={onSave}>
            Save
          </button>
          <button type="button" onClick={props.onClose}>
            Close
          </button>
        </div>
      </Section>
      {model?.has_weights && (
        <div class="line flow">
          <Check
            on={withModel}
            onChange={action.clearing((on: boolean) => {
              setChoice(on);
              setLast(null);
            })}
          >
            Include the model
          </Check>
          <span class="muted">
            {model.name}
            {model.unsaved && " has changes that are not saved."}
          </span>
        </div>
      )}
      <Refusal of={action.error || destination.stale ? action : destination} />
      <div role="status" class="stack">
        {isBusy && <Progress label="Saving" work={action.work ?? STARTING} onStop={onStop} />}
        {!isBusy && !saved && destination.stale && (
          <span class="muted">Looking at the folder…</span>
        )}
        {saved && <Report saved={saved} />}
      </div>
      {!saved && target && (
        <div class="stack" aria-busy={destination.stale}>
          {occupants.length > 0 && !destination.stale && (
            <div role="alert" class="warning-box">
              {occupants.join(" ")} <strong>Save moves its files aside.</strong>
            </div>
          )}
          {destination.data?.is_origin && !destination.stale && (
            <div role="alert" class="warning-box">
              This is the folder that the tokenizer was loaded from.{" "}
              <strong>Save replaces the original.</strong> To keep that, name another folder.
            </div>
          )}
          <div>
            <div class="mono wrap">{target.path}</div>
            <div class="muted">
              {target.replaced.length ? `Replaces ${target.replaced.join(", ")}.` : nothingReplaced}
            </div>
          </div>
          <SetAside title="Will be moved aside" files={target.set_aside} />
        </div>
      )}
      {!path && <div class="muted">The files are reloaded and compared before they move in.</div>}
      <Unapplied maxLength={props.maxLength} />
      {errors.length > 0 && (
        <Section title="Open errors">
          {errors.map(({ code, message }) => (
            <div key={code}>
              <span class="pill error">{code}</span> {message}
            </div>
          ))}
        </Section>
      )}
    </>
  );
}

function Unapplied({ maxLength }: { maxLength: string | null }) {
  const { newTokens, newNames, chat, summary } = useHost();
  const { draft } = chat.value;
  const drafts: string[] = [];
  if (newTokens.value.trim()) drafts.push("new tokens");
  for (const [id, { old }] of newNames.value) {
    if (id < summary.value.span) drafts.push(`a new name for ${old}`);
  }
  if (maxLength !== null) drafts.push("the model max length");
  if (draft && draft.text !== draft.base) drafts.push("a chat template");
  const note = `Typed but not applied, and so not in the files: ${drafts.join(", ")}.`;
  return <Notes notes={drafts.length ? [note] : []} />;
}

function titleOf(saved: SaveReport): string {
  if (saved.with_model) return "Saved with the model, and verified from the files";
  return saved.model_unsaved ? "Saved only the tokenizer" : "Saved and verified by reloading";
}

export function Report({ saved }: { saved: SaveReport }) {
  return (
    <>
      <div>
        <strong class={saved.model_unsaved ? undefined : "good"}>{titleOf(saved)}</strong>
        <div class="mono wrap">{saved.path}</div>
        <div class="muted">Wrote {saved.written.join(", ")}.</div>
      </div>
      <SetAside title="Moved aside" files={saved.set_aside} />
      <Notes notes={saved.notes.filter((note) => !saved.remarks.includes(note))} />
      {saved.remarks.length > 0 && <small class="muted">{saved.remarks.join(" ")}</small>}
    </>
  );
}

function SetAside({ title, files }: { title: string; files: SaveReport["set_aside"] }) {
  const moves = Object.entries(files);
  if (moves.length === 0) return null;
  return (
    <div class="note">
      {title}, where no loader reads {moves.length === 1 ? "it" : "them"}:
      {moves.map(([name, kept]) => (
        <div key={name} class="mono wrap">
          {name} → {kept.split("/").at(-1)}
        </div>
      ))}
    </div>
  );
}
