import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useRead } from "../../protocol/useRead";
import { Area, Section } from "../../ui/controls";
import { Glyphs } from "../../ui/Glyphs";
import { Output } from "./Output";
import { Trace } from "./Trace";
import { usePaging } from "./usePaging";

export function IdsMode({ modes }: { modes: JSX.Element }) {
  const [ids, setIds] = useState("");
  const [start, setStart] = usePaging(ids);
  const answer = useRead("decode", ids.trim() ? { ids, start } : null);
  const { data } = answer;
  return (
    <>
      <div class="toolbar">{modes}</div>
      <div class="split inputs">
        <div class="pane">
          <Area
            label="Ids"
            class="fill mono"
            placeholder="[1, 2, 3], tensor([…]), a numpy print, or one id a line"
            value={ids}
            onInput={setIds}
          />
        </div>
        <Output
          answer={answer}
          trace={data?.trace}
          ids={{ ids }}
          hint="Paste ids to see their tokens."
        >
          {data && (
            <>
              <Trace trace={data.trace} onPage={setStart} />
              <Section title="Decoded">
                <div class="source">
                  <Glyphs prose text={data.text} />
                </div>
              </Section>
              <Section title="Without special tokens">
                <div class="source">
                  <Glyphs prose text={data.text_without_special} />
                </div>
              </Section>
            </>
          )}
        </Output>
      </div>
    </>
  );
}
