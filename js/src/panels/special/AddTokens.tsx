import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { useHost } from "../../host/context";
import { useAction } from "../../protocol/useAction";
import { Answer, Told } from "../../ui/Answer";
import { Area, FilePicker, Select } from "../../ui/controls";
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
  const host = useHost();
  const frozen = Boolean(host.frozen.value);
  const lines = host.newTokens.value;
  const setLines = (typed: string) => {
    host.newTokens.value = typed;
  };
  const [way, setWay] = useState<Way>("special");
  const [file, setFile] = useState<File | null>(null);
  const picker = useRef<HTMLInputElement>(null);
  const action = useAction();
  const placing = { claim: way === "claim", special: way !== "plain" };
  const returned = useRef("");
  async function add(skip_ordinary = false): Promise<void> {
    const params = { lines, ...placing, skip_ordinary };
    const refused = await action.run("add", params, ([first, last]) => {
      const rest = `\n${host.newTokens.peek()}\n`.replace(`\n${lines}\n`, "\n");
      setLines(rest.slice(1, -1));
      if (first !== undefined) props.onAdded(first, first !== last);
    });
    // A queued click can be refused after the box was typed over. Its lines come back, in order.
    const now = host.newTokens.peek();
    if (!refused || !lines.trim() || `\n${now}\n`.includes(`\n${lines}\n`)) return;
    const earlier = now.startsWith(returned.current) ? returned.current : "";
    returned.current = `${earlier}${lines}\n`;
    setLines(returned.current + now.slice(earlier.length));
  }
  const importing = useAction();
  if (host.summary.value.read_only) return <div class="toolbar">{props.children}</div>;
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
        <button type="button" title="Ctrl+Enter" disabled={frozen} onClick={() => add()}>
          Add
        </button>
        <button type="button" disabled={frozen} onClick={() => picker.current?.click()}>
          Import…
        </button>
        <FilePicker of={picker} onFile={setFile} />
        {props.children}
      </div>
      <Answer of={action}>
        {action.error?.remedy === "promote" && lines.trim().includes("\n") && (
          <button type="button" onClick={() => add(true)}>
            Add only the others
          </button>
        )}
      </Answer>
      <Told of={importing} />
      {file && (
        <ImportFile
          file={file}
          action={importing}
          placing={placing}
          onClose={() => setFile(null)}
          onImported={props.onAdded}
        />
      )}
    </>
  );
}
