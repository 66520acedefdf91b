import type { JSX } from "preact";
import { HIGH_LOSS, type TokenWindow, type TraceToken } from "../../protocol/generated";
import { Glyphs, type Spelled } from "../../ui/Glyphs";

const HUES = 5;
const MEANINGS: Record<TraceToken["marks"][number], string> = {
  inserted: "added by the post-processor",
  cut: "cut by truncation",
  padding: "padding",
  unknown: "unknown token",
  from_content: "control token from a message's content",
  trained: "trained on",
  untrained: "not trained on",
};

/** The label by which a trainer leaves a position out of the loss. */
const IGNORED_ID = -100;

const describeHole = (token: TraceToken) => (token.id === IGNORED_ID ? "ignored" : "no token");

function endsLine(token: TraceToken): boolean {
  const last = token.text.at(-1);
  return typeof last === "string" && last.endsWith("\n");
}

/** The coloured tokens from `start` up to `stop`. `prefix` makes their element ids. */
export function tokenChips(
  trace: TokenWindow,
  prefix: string,
  { masks = false, start = 0, stop = trace.tokens.length } = {},
): JSX.Element[] {
  const isScored = trace.tokens.some(({ loss }) => loss);
  const chip = (token: TraceToken, position: number) => {
    const isHole = token.kind === "hole";
    const hue = isScored ? "unscored" : `hue${position % HUES}`;
    const look = token.kind === "special" || isHole ? token.kind : hue;
    const nats = token.loss && (token.loss.nats ?? HIGH_LOSS);
    const facts = [`id ${token.id}`, ...token.marks.map((mark) => MEANINGS[mark])];
    if (token.loss) facts.push(`loss ${token.loss.nats?.toFixed(2) ?? "not finite"}`);
    return (
      <span
        key={position}
        id={`${prefix}-${position}`}
        role="option"
        aria-selected={false}
        data-tokens={position}
        class={["token", look, ...token.marks, ...(token.loss ? ["scored"] : [])].join(" ")}
        style={nats === null ? {} : { "--loss": Math.min(1, nats / HIGH_LOSS) }}
        title={facts.join(", ")}
      >
        {isHole ? describeHole(token) : <Glyphs text={token.text} />}
        {masks && (
          <span class="masks">
            {token.sequence === null ? "–" : "AB"[token.sequence]} {token.type_id} {token.attention}
          </span>
        )}
      </span>
    );
  };
  const within = trace.groups.filter(({ first, last }) => start <= first && last < stop);
  const groups = new Map(within.map((group) => [group.first, group]));
  const drawn: JSX.Element[] = [];
  for (let position = start; position < Math.min(stop, trace.tokens.length); position++) {
    const first = position;
    const group = groups.get(first);
    position = group?.last ?? position;
    const tokens = trace.tokens.slice(first, position + 1);
    const chips = tokens.map((token, offset) => chip(token, first + offset));
    if (group) {
      drawn.push(
        <span key={`group ${first}`} class="bytes">
          <span aria-hidden="true">
            <Glyphs text={group.text} />
          </span>
          {chips}
        </span>,
      );
    } else drawn.push(...chips);
    if (tokens.some(endsLine)) drawn.push(<span key={`break ${position}`} class="break" />);
  }
  return drawn;
}

export function Chip({ text, hue, title }: { text: Spelled; hue: number; title?: string }) {
  return (
    <span class={`token still hue${hue % HUES}`} title={title}>
      <Glyphs text={text} />
    </span>
  );
}
