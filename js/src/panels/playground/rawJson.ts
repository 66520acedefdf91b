/**
 * Reads JSON one level at a time, and keeps the rest as its text. `JSON.parse` would turn 20.0 into
 * 20, round long integers and sort numeric keys, and a template would then write other tokens.
 */
export class Raw {
  constructor(readonly text: string) {}
}

/** A string, a bracket, a comma or a colon. All else is part of a number or a word. */
const MARKS = /"(?:[^"\\]|\\.)*"|[[\]{},:]/g;

/** Splits a valid array into its items, or a valid object into its keys and values in turn. */
function splitOuter({ text }: Raw, opening: "[" | "{"): Raw[] {
  if (!text.startsWith(opening)) throw new Error(`Expected ${opening}`);
  const parts: Raw[] = [];
  let depth = 0;
  let start = 1;
  for (const { 0: mark, index } of text.matchAll(MARKS)) {
    if ("[{".includes(mark)) depth += 1;
    if ("]}".includes(mark)) depth -= 1;
    const endsPart = depth === 0 || (depth === 1 && ",:".includes(mark));
    if (!endsPart) continue;
    const part = text.slice(start, index).trim();
    if (part) parts.push(new Raw(part));
    start = index + 1;
  }
  return parts;
}

/** Throws if the text is not JSON. */
export function readJson(text: string): Raw {
  JSON.parse(text);
  return new Raw(text.trim());
}

export const itemsOf = (raw: Raw): Raw[] => splitOuter(raw, "[");

export function fieldsOf(raw: Raw): Record<string, Raw> {
  const parts = splitOuter(raw, "{");
  const keys = parts.filter((_, at) => at % 2 === 0);
  return Object.fromEntries(keys.map((key, at) => [JSON.parse(key.text), parts[2 * at + 1]]));
}

/** Writes JSON with two spaces a level, and each `Raw` as it is. */
export function asJson(value: unknown, indent = ""): string {
  if (value instanceof Raw) return value.text;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const inner = `${indent}  `;
  const isArray = Array.isArray(value);
  const lines = Object.entries(value).map(([key, item]) => {
    const name = isArray ? "" : `${JSON.stringify(key)}: `;
    return `\n${inner}${name}${asJson(item, inner)}`;
  });
  const body = lines.length ? `${lines.join(",")}\n${indent}` : "";
  return isArray ? `[${body}]` : `{${body}}`;
}
