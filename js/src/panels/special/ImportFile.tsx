import { useEffect, useState } from "preact/hooks";
import { useHost } from "../../host/context";
import { failure } from "../../protocol/client";
import { type Failure, MAX_FILE_BYTES } from "../../protocol/generated";
import type { Action } from "../../protocol/useAction";
import { useRead } from "../../protocol/useRead";
import { Check } from "../../ui/controls";
import { number } from "../../ui/format";
import { Refusal } from "../../ui/Refusal";

const CHUNK_BYTES = 1_000_000;

export function ImportFile(props: {
  file: File;
  action: Action;
  placing: { claim: boolean; special: boolean };
  onClose(): void;
  onImported(id: number): void;
}) {
  const { file, action, onClose } = props;
  const [skipping, setSkipping] = useState(false);
  const params = { name: file.name, ...props.placing, skip_ordinary: skipping };
  const { client } = useHost();
  const [upload, setUpload] = useState<{ file: File; error: Failure | null } | null>(null);
  const finished = upload?.file === file ? upload : null;
  const preview = useRead("import_preview", finished && !finished.error ? params : null, {
    version: file.lastModified + file.size,
  });
  useEffect(action.clear, [file, params.claim, params.special]);

  useEffect(() => {
    let wanted = true;
    async function send(): Promise<void> {
      if (file.size > MAX_FILE_BYTES) {
        throw new Error(
          `${file.name} is ${number(file.size)} bytes; the limit is ${MAX_FILE_BYTES / 1e6} MB.`,
        );
      }
      for (let offset = 0; wanted && (offset === 0 || offset < file.size); offset += CHUNK_BYTES) {
        const chunk = await file.slice(offset, offset + CHUNK_BYTES).arrayBuffer();
        if (wanted) await client.request("upload", { offset }, { buffers: [chunk] });
      }
    }
    send()
      .then(() => null, failure)
      .then((error) => wanted && setUpload({ file, error }));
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
    </div>
  );
}
