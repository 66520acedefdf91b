import { useSignal } from "@preact/signals";
import { useRef } from "preact/hooks";
import { type TraceToken, type TraceView, WINDOW_TOKENS } from "../../protocol/generated";
import { Notes } from "../../ui/Answer";
import { Section } from "../../ui/controls";
import { number } from "../../ui/format";
import { Glyphs, Marked } from "../../ui/Glyphs";
import { Expected } from "./Loss";
import { Pager } from "./Pager";
import { light, numbersOn, TokenList } from "./TokenList";
import { tokenChips } from "./Tokens";

interface Props {
  trace: TraceView;
  label?: string;
  onPage(start: number): void;
  /** Shows each token's sequence, type id and attention mask. */
  masks?: boolean;
  /** Only the tokens. */
  brief?: boolean;
  onWord?(sequence: number, span: [number, number]): void;
}

/** Tokens, ids and source text. Pointing at any of the three lights the other two. */
export function Trace({ trace, label = "Tokens", onPage, masks = false, brief, onWord }: Props) {
  const root = useRef<HTMLDivElement>(null);
  const pointed = useSignal<TraceToken | undefined>(undefined);
  function lightLike(target: EventTarget | null): void {
    const positions = numbersOn(target, "tokens");
    light(root.current, positions.map((at) => `[data-tokens~="${at}"]`).join());
    pointed.value = trace.tokens[positions[0] ?? -1];
  }
  function chooseWord(at: number): void {
    trace.texts.forEach((parts, sequence) => {
      const word = parts.find((part) => part.tokens.includes(at))?.word;
      if (word) onWord?.(sequence, word);
    });
  }
  const { start, total, tokens } = trace;
  return (
    <div
      ref={root}
      class="stack"
      onPointerOver={(event) => lightLike(event.target)}
      onPointerLeave={() => lightLike(null)}
    >
      <Pager
        page={Math.floor(start / WINDOW_TOKENS)}
        pages={Math.ceil(total / WINDOW_TOKENS)}
        label={`${number(start + 1)}–${number(start + tokens.length)} of ${number(total)}`}
        onPage={(page) => onPage(page * WINDOW_TOKENS)}
      />
      {masks && (
        <div class="muted fine">Under each token: its sequence, type id and attention mask.</div>
      )}
      {tokens.some(({ loss }) => loss) && <Expected pointed={pointed} />}
      <TokenList
        label={label}
        class="tokens"
        tokens={tokens}
        onCursor={lightLike}
        onSpace={chooseWord}
      >
        {(prefix) => tokenChips(trace, prefix, { masks })}
      </TokenList>
      {!brief && (
        <>
          <Notes notes={trace.notes} />
          <Notes quiet notes={trace.remarks} />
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
                <div
                  class="source"
                  onClick={(event) => chooseWord(numbersOn(event.target, "tokens")[0] ?? -1)}
                >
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
                <Marked parts={parts} />
              </div>
            </Section>
          ))}
        </>
      )}
    </div>
  );
}
