import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useHost } from "../../host/context";
import { failure } from "../../protocol/client";
import type { TextInput } from "../../protocol/generated";
import { useRead } from "../../protocol/useRead";
import { Area, Check, Line, Section } from "../../ui/controls";
import { count, digitsOf } from "../../ui/format";
import { Refusal } from "../../ui/Refusal";
import { Explanation } from "./Explanation";
import { Output } from "./Output";
import { Trace } from "./Trace";
import { usePaging } from "./usePaging";

export function TextMode({ modes, paired }: { modes: JSX.Element; paired: boolean }) {
  const { text, setAside } = useHost();
  const [second, setSecond] = useState("");
  const [special, setSpecial] = useState(true);
  const [length, setLength] = useState("");
  const [truncation, setTruncation] = useState(false);
  const [padding, setPadding] = useState(false);
  const [word, setWord] = useState("");
  const digits = digitsOf(length);
  const isLengthValid = /^\d{0,15}$/.test(digits);
  const input: TextInput = {
    text: text.value,
    pair: paired ? second : null,
    add_special_tokens: special,
    max_length: digits ? Number(digits) : null,
    truncation,
    padding: padding && "max_length",
  };
  const [start, setStart] = usePaging(input);
  const answer = useRead(
    "encode",
    (input.text || input.pair) && isLengthValid ? { input, start } : null,
  );
  const { trace, before } = answer.data ?? {};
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
      <Refusal
        of={{ error: isLengthValid ? null : failure("The max length must be a whole number.") }}
      />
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
              onInput={setSecond}
            />
          )}
        </div>
        <Output
          answer={answer}
          trace={trace}
          ids={{ text: input }}
          hint="Tokens and ids appear as you type."
        >
          {trace && <Trace trace={trace} onPage={setStart} masks={paired} onWord={setWord} />}
          {trace && word && `${text.value} ${second}`.includes(word) && (
            <Explanation word={word} onWord={setWord} />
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
