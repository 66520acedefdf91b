import { useEffect, useMemo, useState } from "preact/hooks";
import { useHost } from "../../host/context";
import { upload } from "../../protocol/upload";
import type { Action } from "../../protocol/useAction";
import { useAnswer, useRead } from "../../protocol/useRead";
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
  // A file that is chosen again may have changed, whatever its name.
  const fileKey = useMemo(() => `${Math.random()}`, [file]);
  const sending = useAnswer(fileKey, (isWanted) => upload(client, file, { isWanted }));
  const uploadError = sending.stale ? null : sending.error;
  const isSent = !sending.stale && !sending.error;
  const preview = useRead("import_preview", isSent ? params : null, {
    version: file.lastModified + file.size,
  });
  useEffect(action.clear, [file, params.claim, params.special, encoding]);

  const error = isSent ? preview.error : uploadError;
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
      {isSent && (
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
