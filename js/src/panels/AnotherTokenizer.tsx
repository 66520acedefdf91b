import { useState } from "preact/hooks";
import type { Action } from "../protocol/useAction";
import { Line } from "../ui/controls";

/** Loads one more tokenizer to compare with. */
export function AnotherTokenizer(props: { action: Action; hint: string; onLoaded?(): void }) {
  const { action } = props;
  const [source, setSource] = useState("");
  const load = () =>
    action.run("compare_with", { source }, () => {
      setSource("");
      props.onLoaded?.();
    });
  return (
    <>
      <Line
        label="Another tokenizer"
        class="grow mono"
        placeholder={props.hint}
        value={source}
        onInput={action.clearing(setSource)}
        onEnter={load}
      />
      <button type="button" aria-disabled={action.running} onClick={load}>
        {action.running ? "Loading…" : "Load"}
      </button>
    </>
  );
}
