import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useHost } from "../../host/context";
import { type TraceView, WINDOW_TOKENS } from "../../protocol/generated";
import { Section } from "../../ui/controls";
import { count, number } from "../../ui/format";
import { Glyphs } from "../../ui/Glyphs";
import { tokenChips } from "./Tokens";

interface Props {
  trace: TraceView;
  label?: string;
  onPage(start: number): void;
  /** Shows each token's sequence, type id and attention mask. */
  masks?: boolean;
  /** Only the tokens. */
  brief?: boolean;
  /** Of another tokenizer, whose ids mean other tokens in this vocabulary. */
  foreign?: boolean;
  onWord?(word: string): void;
}

const tokensAt = (event: Event): string[] =>
  (event.target as HTMLElement).closest<HTMLElement>("[data-tokens]")?.dataset.tokens?.split(" ") ??
  [];

/** Tokens, ids and source text. Pointing at any of the three lights the other two. */
export function Trace({
  trace,
  label = "Tokens",
  onPage,
  masks = false,
  brief,
  foreign,
  onWord,
}: Props) {
  const host = useHost();
  const id = useId();
  const root = useRef<HTMLDivElement>(null);
  const [cursor, setCursor] = useState<number | null>(null);

  // Classes are set directly: redrawing hundreds of tokens at each move of the mouse would lag.
  function light(positions: Array<string | number>): void {
    for (const old of root.current?.querySelectorAll("[data-lit]") ?? [])
      old.removeAttribute("data-lit");
    for (const at of positions) {
      for (const element of root.current?.querySelectorAll(`[data-tokens~="${at}"]`) ?? []) {
        element.setAttribute("data-lit", "");
      }
    }
  }
  useLayoutEffect(() => {
    light(cursor === null ? [] : [cursor]);
    root.current?.querySelector(".token[data-lit]")?.scrollIntoView({ block: "nearest" });
  }, [cursor, trace]);

  function open(at: number): void {
    const token = trace.tokens[at];
    if (token && !foreign && token.kind !== "hole") host.open("Vocabulary", token.id);
  }
  function chooseWord(at: number): void {
    const part = trace.texts.flat().find((own) => own.tokens.includes(at));
    if (part) onWord?.(part.word);
  }
  function onKeyDown(event: KeyboardEvent): void {
    const [at, last] = [cursor ?? -1, trace.tokens.length - 1];
    const moves: Record<string, number> = {
      ArrowRight: at + 1,
      ArrowLeft: at - 1,
      Home: 0,
      End: last,
    };
    const to = moves[event.key];
    if (to !== undefined) setCursor(Math.max(0, Math.min(to, last)));
    else if (event.key === "Enter") open(at);
    else if (event.key === " ") chooseWord(at);
    else return;
    event.preventDefault();
  }

  const onClick = (act: (at: number) => void) => (event: Event) => {
    const [at] = tokensAt(event);
    if (at) act(Number(at));
  };
  return (
    <div
      ref={root}
      class="stack"
      onPointerOver={(e) => light(tokensAt(e))}
      onPointerLeave={() => light([])}
    >
      {trace.total > WINDOW_TOKENS && <Pager trace={trace} onPage={onPage} />}
      {masks && (
        <div class="muted fine">Under each token: its sequence, type id and attention mask.</div>
      )}
      {trace.tokens.length > 0 && (
        <div
          role="listbox"
          aria-label={label}
          aria-orientation="horizontal"
          aria-activedescendant={
            cursor !== null && trace.tokens[cursor] ? `${id}-${cursor}` : undefined
          }
          tabIndex={0}
          class="tokens"
          onClick={onClick(open)}
          onKeyDown={onKeyDown}
          onBlur={() => setCursor(null)}
        >
          {tokenChips(trace, id, masks)}
        </div>
      )}
      {!brief && (
        <>
          {trace.notes.map((note) => (
            <div key={note} class="note">
              {note}
            </div>
          ))}
          <Section title="Ids">
            <div class="ids">
              {trace.tokens.map((token, at) => (
                <span key={at}>
                  {at > 0 && ", "}
                  <span data-tokens={at} class={token.marks.includes("cut") ? "cut" : ""}>
                    {token.id}
                  </span>
                </span>
              ))}
            </div>
          </Section>
          {onWord &&
            trace.texts.map((parts, sequence) => (
              <Section
                key={sequence}
                title={sequence ? "Second source" : "Source (click a word to see why it splits)"}
              >
                {/* biome-ignore lint/a11y: Space in the token list does the same */}
                <div class="source" onClick={onClick(chooseWord)}>
                  {parts.map((part, at) =>
                    part.dropped ? (
                      <del key={at} title="dropped: no token has it">
                        <Glyphs text={part.text} />
                      </del>
                    ) : (
                      <span key={at} data-tokens={part.tokens.join(" ") || undefined}>
                        <Glyphs prose text={part.text} />
                      </span>
                    ),
                  )}
                </div>
              </Section>
            ))}
          {trace.diffs.map((parts, sequence) => (
            <Section key={sequence} title="Decoding does not give the text back">
              <div class="wrap">
                {parts.map(({ kind, text }, at) => {
                  const Tag = ({ same: "span", lost: "del", gained: "ins" } as const)[kind];
                  return (
                    <Tag key={at}>
                      <Glyphs text={text} />
                    </Tag>
                  );
                })}
              </div>
            </Section>
          ))}
        </>
      )}
    </div>
  );
}

function Pager({ trace: { start, total, tokens }, onPage }: Pick<Props, "trace" | "onPage">) {
  const atEnd = start + tokens.length >= total;
  const turn = (name: string, to: number, disabled: boolean) => (
    <button type="button" aria-disabled={disabled} onClick={() => disabled || onPage(to)}>
      {name}
    </button>
  );
  return (
    <div class="line flow">
      {turn("Start", 0, start === 0)}
      {turn("Earlier", start - WINDOW_TOKENS, start === 0)}
      {turn("Later", start + WINDOW_TOKENS, atEnd)}
      {turn("End", total, atEnd)}
      <span class="muted">
        {number(start + 1)}–{number(start + tokens.length)} of {number(total)}
      </span>
    </div>
  );
}

const EXTRA_COUNTS = {
  trained: ["trained on", "quiet"],
  inserted: ["from the post-processor", "quiet"],
  padding: ["padding", "quiet"],
  cut: ["cut", "warning"],
  unknown: ["unknown", "error"],
  dropped: ["dropped", "error"],
  invalid: ["without a token", "warning"],
  from_content: ["from message content", "error"],
};

export function Counts({ trace: { counts } }: { trace: TraceView }) {
  return (
    <div role="status" class="line flow counts">
      <strong>{count(counts.tokens ?? 0, "token")}</strong>
      <span class="muted">
        {count(counts.characters ?? 0, "character")} · {count(counts.bytes ?? 0, "byte")}
      </span>
      {Object.entries(EXTRA_COUNTS).map(([name, [label, tone]]) => {
        const amount = counts[name];
        if (amount === undefined || (!amount && name !== "trained")) return null;
        return (
          <span key={name} class={`pill ${tone}`}>
            {number(amount)} {label}
          </span>
        );
      })}
    </div>
  );
}
