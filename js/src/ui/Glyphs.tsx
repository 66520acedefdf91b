import type { JSX } from "preact";
import { type DiffPart, HIDDEN_CHARACTER } from "../protocol/generated";

export type Spelled = string | Array<string | number>;

export const SYMBOLS: Record<string, string> = { " ": "·", "\n": "↵", "\t": "→" };

interface Run {
  text: string;
  look: "" | "space" | "code";
  marked: boolean;
}

function show(unit: string | number, prose: boolean): Omit<Run, "marked"> {
  if (typeof unit === "number") return { text: unit.toString(16).padStart(2, "0"), look: "code" };
  const symbol = SYMBOLS[unit];
  if (symbol) return prose ? { text: unit, look: "" } : { text: symbol, look: "space" };
  if (!HIDDEN_CHARACTER.test(unit)) return { text: unit, look: "" };
  const point = unit.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
  return { text: `U+${point}`, look: "code" };
}

function runsOf(text: Spelled, marks: Array<[number, number]>, prose: boolean): Run[] {
  const parts = typeof text === "string" ? [text] : text;
  const [only] = parts;
  if (parts.length === 1 && !marks.length && typeof only === "string" && /^[!-~]+$/.test(only)) {
    return [{ text: only, look: "", marked: false }];
  }
  const units = parts.flatMap<string | number>((p) => (typeof p === "string" ? [...p] : [p]));
  const runs: Run[] = [];
  units.forEach((unit, at) => {
    const next = {
      ...show(unit, prose),
      marked: marks.some(([start, end]) => start <= at && at < end),
    };
    const last = runs.at(-1);
    const joins = last?.look === next.look && last.marked === next.marked && next.look !== "code";
    if (last && joins) last.text += next.text;
    else runs.push(next);
  });
  return runs;
}

/** Token text with nothing invisible in it, isolated so that it cannot reorder its neighbours. */
export function Glyphs({
  text,
  marks = [],
  prose = false,
}: {
  text: Spelled;
  marks?: Array<[number, number]>;
  /** Running text, which keeps its spaces and line breaks. */
  prose?: boolean;
}) {
  const runs = runsOf(text, marks, prose);
  if (!runs.length) return <span class="pill quiet">empty</span>;
  const draw = (run: Run, at: number): JSX.Element | string => {
    if (!run.marked && !run.look) return run.text;
    const Tag = run.marked ? "mark" : "span";
    return (
      <Tag key={at} class={run.look}>
        {run.text}
      </Tag>
    );
  };
  return (
    <bdi class={prose ? "glyphs prose" : "glyphs"} dir="ltr">
      {runs.map(draw)}
    </bdi>
  );
}

const TAGS = { same: "span", lost: "del", gained: "ins" } as const;

/** A text with what it lost and gained marked. */
export function Marked({ parts, prose = false }: { parts: DiffPart[]; prose?: boolean }) {
  return (
    <>
      {parts.map(({ kind, text }, at) => {
        const Tag = TAGS[kind];
        return (
          <Tag key={at}>
            <Glyphs text={text} prose={prose && (kind === "same" || text.trim() !== "")} />
          </Tag>
        );
      })}
    </>
  );
}
