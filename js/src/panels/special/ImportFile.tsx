import { useEffect, useState } from "preact/hooks";
import { useHost } from "../../host/context";
import { failure } from "../../protocol/client";
import type { Failure } from "../../protocol/generated";
import { upload } from "../../protocol/upload";
import type { Action } from "../../protocol/useAction";
import { useRead } from "../../protocol/useRead";
import { Check } from "../../ui/controls";
import { EncodingSelect } from "../../ui/EncodingSelect";
import { Refusal } from "../../ui/Refusal";

export function ImportFile(props: {
  file: File;
  action: Action;
  placing: { claim: boolean; special: boolean };
  onClose(): void;
  onImported(id: number): void;
}) {
  const { file, action, onClose } = props;
  const [skipping, setSkipping] = useState(false);
  const [named, setNamed] = useState<{ file: File; encoding: string | null } | null>(null);
  const encoding = named?.file === file ? named.encoding : null;
  const params = { name: file.name, ...props.placing, skip_ordinary: skipping, encoding };
  const { client } = useHost();
  const [sent, setSent] = useState<{ file: File; error: Failure | null } | null>(null);
  const finished = sent?.file === file ? sent : null;
  const preview = useRead("import_preview", finished && !finished.error ? params : null, {
    version: file.lastModified + file.size,
  });
  useEffect(action.clear, [file, params.claim, params.special, encoding]);

  useEffect(() => {
    let wanted = true;
    upload(client, file, { isWanted: () => wanted })
      .then(() => null, failure)
      .then((error) => wanted && setSent({ file, error }));
    return () => {
      wanted = false;
    };
  }, [file, client]);

  const error = finished?.error ?? preview.error;
  const apply = () =>
    action.run("import_tokens", params, () => {
      onClose();
      if (preview.data) props.onImported(preview.data.first_id);
    });
  return (
    <div role="group" aria-label="Import preview" class="inset">
      <div class="line">
        <strong class="grow wrap">{file.name}</strong>
        <button
          type="button"
          class="primary"
          disabled={!preview.data || preview.stale}
          onClick={apply}
        >
          Import
        </button>
        <button type="button" onClick={onClose}>
          Cancel
        </button>
      </div>
      <div role="status" class="wrap preview">
        {preview.data?.lines.map((line) => <div key={line}>{line}</div>) ?? (!error && "Reading…")}
      </div>
      {finished && !finished.error && (
        <Check on={skipping} onChange={action.clearing(setSkipping)}>
          leave out ordinary tokens
        </Check>
      )}
      <Refusal of={action.error ? action : { error }} />
      {(error?.needs_encoding || named?.file === file) && (
        <EncodingSelect value={encoding} onChange={(encoding) => setNamed({ file, encoding })} />
      )}
    </div>
  );
}
