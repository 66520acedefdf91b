import { useLayoutEffect, useRef } from "preact/hooks";
import type { DiffRow } from "../../protocol/generated";
import { useRead } from "../../protocol/useRead";
import { CloseButton, Pane, Section } from "../../ui/controls";
import { Glyphs, Marked } from "../../ui/Glyphs";
import { Refusal } from "../../ui/Refusal";

export function Value({ row, when }: { row: DiffRow; when: "before" | "after" }) {
  const text = row[when];
  if (text === null) return <span class="muted">–</span>;
  const isToken =
    row.area === "roles" || (row.area === "renamed" && when === "before" && row.size === 1);
  return isToken ? <Glyphs text={text} /> : <bdi class="mono">{text}</bdi>;
}

export function DiffDetail({ row, onClose }: { row: DiffRow; onClose(): void }) {
  const isTemplate = row.area === "templates";
  return (
    <Pane label="The difference in full" class={isTemplate ? "pane below" : "pane side"}>
      <div class="line">
        <span class="grow wrap">
          <span class="caption">{AREAS[row.area][0]}</span> <Glyphs text={row.subject} />
        </span>
        <CloseButton label="Close the details" onClick={onClose} />
      </div>
      {row.stored !== null && (
        <Section title="Stored as">
          <Glyphs text={row.stored} />
        </Section>
      )}
      {row.flags && <Section title="Flags">{row.flags.join(", ") || "None"}</Section>}
      {isTemplate ? (
        <TemplateWords name={row.subject.join("")} />
      ) : (
        <>
          <Section title="Before">
            <Value row={row} when="before" />
          </Section>
          <Section title="After">
            <Value row={row} when="after" />
          </Section>
        </>
      )}
    </Pane>
  );
}

function TemplateWords({ name }: { name: string }) {
  const answer = useRead("diff_template", { name });
  const text = useRef<HTMLPreElement>(null);
  useLayoutEffect(
    () => text.current?.querySelector("del, ins")?.scrollIntoView({ block: "nearest" }),
    [answer.data],
  );
  return (
    <>
      <Refusal of={answer} />
      <pre ref={text}>{answer.data && <Marked prose parts={answer.data} />}</pre>
    </>
  );
}

export type Area = DiffRow["area"];

/** The name of one change, and of several. */
export const AREAS: Record<Area, [string, string]> = {
  added: ["added", "added"],
  removed: ["removed", "removed"],
  renamed: ["renamed", "renamed"],
  moved: ["moved", "moved"],
  flags: ["flags", "flags"],
  roles: ["role", "roles"],
  extras: ["listed as special", "listed as special"],
  settings: ["setting", "settings"],
  pipeline: ["pipeline", "pipeline"],
  templates: ["chat template", "chat templates"],
  probes: ["sample text", "sample texts"],
  files: ["in a file", "in the files"],
};
