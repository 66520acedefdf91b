import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useHost } from "../../host/context";
import type { TextInput } from "../../protocol/generated";
import { useAction } from "../../protocol/useAction";
import { useRead } from "../../protocol/useRead";
import { useRun } from "../../protocol/useRun";
import { Answer } from "../../ui/Answer";
import { Area, Check, Line, Section } from "../../ui/controls";
import { count, wholeNumber } from "../../ui/format";
import { NotANumber } from "../../ui/Refusal";
import { PadOffer } from "../PadOffer";
import { Explanation } from "./Explanation";
import { LossLegend, LossSwitch, useScore } from "./Loss";
import { Output } from "./Output";
import { usePaging } from "./Pager";
import { Reply, ReplyButton } from "./Reply";
import { Trace } from "./Trace";

export function TextMode({ modes, paired }: { modes: JSX.Element; paired: boolean }) {
  const { text, setAside, summary, frozen, secondText } = useHost();
  const second = secondText.value;
  const [special, setSpecial] = useState(true);
  const [length, setLength] = useState("");
  const [truncation, setTruncation] = useState(false);
  const [padding, setPadding] = useState(false);
  const [word, setWord] = useState<{ text: string; span: [number, number] } | null>(null);
  const maxLength = wholeNumber(length);
  const isLengthValid = !Number.isNaN(maxLength);
  const givingPad = useAction();
  const lacksPad = !summary.value.roles.some((role) => role.name === "pad_token" && role.text);
  const offersPad = padding && lacksPad && !frozen.value;
  const input: TextInput = {
    text: text.value,
    pair: paired ? second : null,
    add_special_tokens: special,
    max_length: maxLength,
    truncation,
    padding: padding && !offersPad && "max_length",
  };
  const [start, setStart] = usePaging(input);
  const isUsable = (input.text || input.pair) && isLengthValid;
  const answer = useRead("encode", isUsable ? { input, start } : null);
  const scoring = useScore(isUsable ? { text: input, start } : null);
  const replying = useRun("reply", { text: input });
  const { trace, before } = answer.data ?? {};
  const explain = (sequence: number, span: [number, number]) =>
    answer.stale || setWord({ text: sequence ? second : input.text, span });
  return (
    <>
      <div class="toolbar">
        {modes}
        <Check on={special} onChange={setSpecial}>
          special tokens
        </Check>
        <Line
          label="Max length"
          class="short"
          placeholder="max length"
          value={length}
          onInput={(value) => {
            setLength(value);
            if (!padding) setTruncation(Boolean(value));
          }}
        />
        <Check on={truncation} onChange={setTruncation}>
          truncate
        </Check>
        <Check on={padding} onChange={setPadding}>
          pad
        </Check>
      </div>
      <NotANumber typed={length} />
      {offersPad && (
        <div role="group" aria-label="Choose a pad token" class="toolbar">
          <span>Nothing is padded, because there is no pad token.</span>
          <PadOffer action={givingPad} />
        </div>
      )}
      <Answer of={givingPad} />
      <div class="split inputs">
        <div class="pane">
          <Area
            label="Text"
            class="fill"
            placeholder="Type or paste text"
            value={text.value}
            onInput={(value) => {
              text.value = value;
            }}
          />
          {setAside.value && (
            <button
              type="button"
              class="link"
              onClick={() => {
                text.value = setAside.value?.own ?? "";
                setAside.value = null;
              }}
            >
              Bring back my text
            </button>
          )}
          {paired && (
            <Area
              label="Second text"
              class="fill"
              placeholder="The second text"
              value={second}
              onInput={(value) => {
                secondText.value = value;
              }}
            />
          )}
        </div>
        <Output
          answer={answer}
          trace={trace}
          source={{ text: input }}
          actions={
            <>
              <LossSwitch />
              <ReplyButton run={replying} />
            </>
          }
          hint="Tokens and ids appear as you type."
        >
          <Reply of={replying} />
          {trace && <LossLegend of={scoring} isMasked={false} />}
          {trace && (
            <Trace
              trace={scoring.fresh?.trace ?? trace}
              onPage={setStart}
              masks={paired}
              onWord={explain}
            />
          )}
          {trace && word && [input.text, input.pair].includes(word.text) && (
            <Explanation {...word} onClose={() => setWord(null)} />
          )}
          {before && (
            <Section
              title={`Before the last edit: ${count(before.trace.counts.tokens ?? 0, "token")}`}
            >
              <div class="muted fine wrap">{before.edit}</div>
              <Trace
                brief
                label="Tokens before the last edit"
                trace={before.trace}
                onPage={setStart}
              />
            </Section>
          )}
        </Output>
      </div>
    </>
  );
}
