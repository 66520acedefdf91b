import { useRef, useState } from "preact/hooks";
import { useHost } from "../../host/context";
import { failure, type Params } from "../../protocol/client";
import type { CorpusFacts, Failure } from "../../protocol/generated";
import { upload } from "../../protocol/upload";
import { useAction } from "../../protocol/useAction";
import { useRead } from "../../protocol/useRead";
import { FilePicker, Line } from "../../ui/controls";
import { Refusal } from "../../ui/Refusal";
import type { Job } from "./useJob";
import { Working } from "./Working";

type Which = Params<"corpus_read">["which"];

const NAMES = { corpus: "Corpus", other: "Other text" };
const TOO_LARGE = " Put it on the kernel's machine and type its path, which has no limit.";

/** Takes a file from this computer, or the path of one beside the kernel. */
export function Chooser({ which }: { which: Which }) {
  const { client, paths } = useHost();
  const path = paths[which];
  const picker = useRef<HTMLInputElement>(null);
  const [sending, setSending] = useState<{ error: Failure | null } | null>(null);
  const action = useAction();
  const isSending = sending !== null && !sending.error;
  async function send(file: File): Promise<void> {
    setSending({ error: null });
    try {
      await upload(client, file, { slot: which, advice: TOO_LARGE });
      await action.run("corpus_choose", { which, path: file.name, is_uploaded: true });
      setSending(null);
    } catch (problem) {
      setSending({ error: failure(problem) });
    }
  }
  function read(): void {
    setSending(null);
    action.run("corpus_choose", { which, path: path.value, is_uploaded: false });
  }
  return (
    <>
      <div role="group" aria-label={`${NAMES[which]} source`} class="line chooser">
        <Line
          label={`${NAMES[which]} path`}
          class="grow mono"
          placeholder={which === "corpus" ? "Path of a file" : "Path"}
          value={path.value}
          onInput={action.clearing((text: string) => {
            path.value = text;
          })}
          onEnter={read}
        />
        <button type="button" onClick={read}>
          Read
        </button>
        <button
          type="button"
          aria-disabled={isSending}
          onClick={() => isSending || picker.current?.click()}
        >
          {isSending ? "Sending…" : "Choose a file…"}
        </button>
        <FilePicker of={picker} onFile={send} />
      </div>
      <Refusal of={{ error: sending?.error ?? action.error }} />
    </>
  );
}

/** How the reading goes, and the question that it may end with. */
export function Reading({ which, job }: { which: Which; job: Job<CorpusFacts> }) {
  const action = useAction();
  const columns = job.fresh?.columns ?? [];
  const read = (chosen: string[]) => action.run("corpus_columns", { which, columns: chosen });
  const before = useRead("corpus_before", job.error || columns.length ? { which } : null).data;
  const back = before && (
    <button type="button" onClick={() => action.run("corpus_back", { which })}>
      Back to {before}
    </button>
  );
  if (!columns.length) return <Working on={job}>{back}</Working>;
  return (
    <div role="group" aria-label="Column" class="line flow">
      Which column holds the text?
      {columns.map((name) => (
        <button key={name} type="button" onClick={() => read([name])}>
          {name}
        </button>
      ))}
      <button type="button" class="link" onClick={() => read(columns)}>
        All of them
      </button>
      {back}
    </div>
  );
}

export const isRead = (job: Job<CorpusFacts>): boolean => job.fresh?.columns.length === 0;
