import { useRef, useState } from "preact/hooks";
import { useHost } from "../../host/context";
import { failure, type Params } from "../../protocol/client";
import type { CorpusFacts, Failure, ReadResult } from "../../protocol/generated";
import { upload } from "../../protocol/upload";
import { useAction } from "../../protocol/useAction";
import type { Job } from "../../protocol/useJob";
import { useRead } from "../../protocol/useRead";
import { FilePicker, Line, Select } from "../../ui/controls";
import { EncodingSelect } from "../../ui/EncodingSelect";
import { Glyphs } from "../../ui/Glyphs";
import { Refusal } from "../../ui/Refusal";
import { Working } from "../../ui/Working";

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
          placeholder={which === "corpus" ? "Path of a file or folder" : "Path"}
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

/** Offered when a file could not be decoded, and from then on, since a choice may be wrong. */
function Encoding({ which, isNeeded = false }: { which: Which; isNeeded?: boolean }) {
  const version = useHost().summary.value.corpus;
  const action = useAction();
  const named = useRead("corpus_encoding", { which }, { version }).data;
  if (!named && !isNeeded) return null;
  const decode = (encoding: string | null) => action.run("corpus_decode", { which, encoding });
  return <EncodingSelect value={named} onChange={decode} />;
}

/** How the reading goes, and the question that it may end with. */
export function ReadStatus({ which, job }: { which: Which; job: Job<ReadResult> }) {
  const action = useAction();
  const question = job.fresh?.question;
  const read = (columns: string[]) => action.run("corpus_columns", { which, columns });
  const before = useRead("corpus_before", job.error || question ? { which } : null).data;
  const waysOut = (
    <>
      <Encoding which={which} isNeeded={job.error?.needs_encoding ?? false} />
      {before && (
        <button type="button" onClick={() => action.run("corpus_back", { which })}>
          Back to {before}
        </button>
      )}
    </>
  );
  if (!question)
    return (
      <Working on={job} counted>
        {waysOut}
      </Working>
    );
  return (
    <div role="group" aria-label="Column" class="line flow">
      <span class="wrap">{question.message} Read:</span>
      {question.columns.map((name) => (
        <button key={name} type="button" onClick={() => read([name])}>
          {typeof name === "number" ? `column ${name}` : name}
        </button>
      ))}
      <button type="button" class="link" onClick={() => read(question.columns)}>
        All of them
      </button>
      {waysOut}
    </div>
  );
}

/** The first texts as they were read, with the choices that would read them in another way. */
export function FirstTexts(props: { which: Which; facts: CorpusFacts; most?: number }) {
  const { which, facts } = props;
  const action = useAction();
  return (
    <div role="group" aria-label={`${NAMES[which]} as read`} class="first-texts">
      <div class="line flow">
        {facts.splits.length > 1 && (
          <span class="line">
            <span class="muted">Split</span>
            <Select
              label="Split"
              options={facts.splits.map((name) => [name, name])}
              value={facts.split}
              onChange={(split) => action.run("corpus_split", { which, split })}
            />
          </span>
        )}
        <Encoding which={which} />
      </div>
      {facts.earlier && (
        <div class="line flow">
          <span class="harm">Reading was stopped.</span>
          <button type="button" onClick={() => action.run("corpus_back", { which })}>
            Back to {facts.earlier}
          </button>
        </div>
      )}
      {facts.first_texts.slice(0, props.most).map((text, at) => (
        <div key={at} class="first-text muted">
          <Glyphs text={text.replaceAll("\n", "↵")} prose />
        </div>
      ))}
    </div>
  );
}
