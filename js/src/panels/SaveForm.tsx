import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useHost } from "../host/context";
import type { Saved } from "../protocol/generated";
import { useAction } from "../protocol/useAction";
import { useRead } from "../protocol/useRead";
import { Line, Section } from "../ui/controls";
import { Refusal } from "../ui/Refusal";

export function SaveForm({
  path,
  onPath,
  onClose,
}: {
  path: string;
  onPath(path: string): void;
  onClose(): void;
}) {
  const { summary } = useHost();
  const [last, setLast] = useState<{ path: string; saved: Saved } | null>(null);
  const saved = last?.path === path && !summary.value.unsaved ? last.saved : null;
  const action = useAction();
  const destination = useRead("destination", path.trim() ? { path: path.trim() } : null);
  const errors = useRead("findings", {}).data?.filter((found) => found.severity === "error") ?? [];
  const form = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => form.current?.querySelector("input")?.focus(), []);

  const save = () => {
    setLast(null);
    action.run("save", { path: path.trim() }, (report) => setLast({ path, saved: report }));
  };
  const target = destination.data;
  return (
    <div
      ref={form}
      role="dialog"
      aria-label="Save the tokenizer"
      class="popover"
      onKeyDown={(event) => event.key === "Escape" && onClose()}
    >
      <Section title="Folder">
        <div class="line">
          <Line
            label="Folder"
            class="grow mono"
            placeholder="my-tokenizer"
            value={path}
            onInput={action.clearing(onPath)}
            onEnter={save}
          />
          <button type="button" class="primary" aria-disabled={action.running} onClick={save}>
            Save
          </button>
          <button type="button" onClick={onClose}>
            Close
          </button>
        </div>
      </Section>
      <Refusal of={action.error ? action : destination} />
      <div role="status" class="stack">
        {action.running && (
          <div class="line">
            <progress aria-label="Saving" /> {action.progress ?? "Starting"}…
          </div>
        )}
        {saved && <Report saved={saved} />}
      </div>
      {!saved && target && (
        <div class="stack" aria-busy={destination.stale}>
          <div>
            <div class="mono wrap">{target.folder}</div>
            <div class="muted">
              {target.replaces.length
                ? `Replaces ${target.replaces.join(", ")}.`
                : `${target.exists ? "Nothing in this folder is replaced" : "This folder will be created"}.`}
            </div>
          </div>{" "}
          <SetAside title="Will be moved aside" files={target.set_aside} />
        </div>
      )}
      {!path && <div class="muted">The files are reloaded and compared before they move in.</div>}
      {errors.length > 0 && (
        <Section title="Open errors">
          {errors.map(({ code, message }) => (
            <div key={code}>
              <span class="pill error">{code}</span> {message}
            </div>
          ))}
        </Section>
      )}
    </div>
  );
}

function Report({ saved }: { saved: Saved }) {
  return (
    <>
      <div>
        <strong class="good">Saved and verified by reloading</strong>
        <div class="mono wrap">{saved.folder}</div>
        <div class="muted">Wrote {saved.written.join(", ")}.</div>
      </div>
      <SetAside title="Moved aside" files={saved.set_aside} />
      {saved.notes.map((note) => (
        <div key={note} class="note">
          {note}
        </div>
      ))}
      {saved.remarks.length > 0 && <small class="muted">{saved.remarks.join(" ")}</small>}
    </>
  );
}

function SetAside({ title, files }: { title: string; files: Saved["set_aside"] }) {
  if (files.length === 0) return null;
  return (
    <div class="note">
      {title}, where no loader reads {files.length === 1 ? "it" : "them"}:
      {files.map(([name, kept]) => (
        <div key={name} class="mono wrap">
          {name} → {kept.split("/").at(-1)}
        </div>
      ))}
    </div>
  );
}
