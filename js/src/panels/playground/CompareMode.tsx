import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useHost } from "../../host/context";
import { useAction } from "../../protocol/useAction";
import { useRead } from "../../protocol/useRead";
import { Area, Check } from "../../ui/controls";
import { Refusal } from "../../ui/Refusal";
import { AnotherTokenizer } from "../AnotherTokenizer";
import { usePaging } from "./Pager";
import { SideBySide } from "./SideBySide";

export function CompareMode({ modes }: { modes: JSX.Element }) {
  const { text } = useHost();
  const [special, setSpecial] = useState(true);
  const [version, setVersion] = useState(0);
  const [page, setPage] = usePaging(text.value);
  const answer = useRead(
    "compare",
    { text: text.value, add_special_tokens: special, page },
    { version },
  );
  const action = useAction();
  const changed = () => setVersion((last) => last + 1);
  return (
    <>
      <div class="toolbar">
        {modes}
        <Check on={special} onChange={setSpecial}>
          special tokens
        </Check>
        <AnotherTokenizer action={action} hint="Hub name or folder" onLoaded={changed} />
      </div>
      <Refusal of={action.error ? action : answer} />
      <div class="toolbar">
        <Area
          label="Text"
          class="grow"
          rows={Math.max(2, text.value.split("\n", 6).length)}
          placeholder="Type or paste text"
          value={text.value}
          onInput={(value) => {
            text.value = value;
          }}
        />
      </div>
      {answer.data && (
        <SideBySide
          compared={answer.data}
          stale={answer.stale}
          onPage={setPage}
          onRemove={(other) => action.run("compare_without", { other }, changed)}
        />
      )}
    </>
  );
}
