import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { useHost } from "../../host/context";
import { useAction } from "../../protocol/useAction";
import { Area, Select } from "../../ui/controls";
import { Refusal } from "../../ui/Refusal";
import { ImportFile } from "./ImportFile";

type Way = "special" | "claim" | "plain";
const WAYS: Array<[Way, string]> = [
  ["special", "Append"],
  ["claim", "Use free slots"],
  ["plain", "Append as plain"],
];

export function AddTokens(props: {
  onAdded(id: number, several?: boolean): void;
  children: ComponentChildren;
}) {
  const frozen = Boolean(useHost().frozen.value);
  const [lines, setLines] = useState("");
  const [way, setWay] = useState<Way>("special");
  const [file, setFile] = useState<File | null>(null);
  const picker = useRef<HTMLInputElement>(null);
  const action = useAction();
  const placing = { claim: way === "claim", special: way !== "plain" };
  const add = (skip_ordinary = false) =>
    action.run("add", { lines, ...placing, skip_ordinary }, ([first, last]) => {
      setLines((typed) => (typed === lines ? "" : typed));
      if (first !== undefined) props.onAdded(first, first !== last);
    });
  return (
    <>
      <div class="toolbar top">
        <Area
          label="New tokens"
          class="grow mono"
          placeholder="New tokens, one a line, or <|audio_{0..4095}|>"
          rows={Math.min(5, lines.split("\n", 5).length)}
          value={lines}
          disabled={frozen}
          onInput={action.clearing(setLines)}
          onSubmit={() => add()}
        />
        <Select
          label="Where they go"
          options={WAYS}
          value={way}
          onChange={action.clearing(setWay)}
          disabled={frozen}
        />
        <button
          type="button"
          title="Ctrl+Enter"
          disabled={frozen}
          aria-disabled={action.running}
          onClick={() => add()}
        >
          Add
        </button>
        <button type="button" disabled={frozen} onClick={() => picker.current?.click()}>
          Import…
        </button>
        <input
          ref={picker}
          type="file"
          hidden
          onChange={({ currentTarget: input }) => {
            setFile(input.files?.[0] ?? null);
            input.value = "";
          }}
        />
        {props.children}
      </div>
      <Refusal of={action}>
        {action.error?.remedy === "promote" && lines.trim().includes("\n") && (
          <button type="button" onClick={() => add(true)}>
            Add only the others
          </button>
        )}
      </Refusal>
      {file && (
        <ImportFile
          file={file}
          placing={placing}
          onClose={() => setFile(null)}
          onImported={props.onAdded}
        />
      )}
    </>
  );
}
