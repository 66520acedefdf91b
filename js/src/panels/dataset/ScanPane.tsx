import { useRef, useState } from "preact/hooks";
import { useHost } from "../../host/context";
import { failure } from "../../protocol/client";
import type { DatasetInfo, Scan, ScanOptions } from "../../protocol/generated";
import { useAction } from "../../protocol/useAction";
import { useJob } from "../../protocol/useJob";
import { Notes } from "../../ui/Answer";
import { Pane, Section } from "../../ui/controls";
import { number } from "../../ui/format";
import { Refusal } from "../../ui/Refusal";
import { ProgressBar } from "../../ui/Working";
import { Lengths } from "./Lengths";

/**
 * Scans a sample, or all rows when asked. An edit of the tokenizer or the options starts anew. A
 * new max length keeps the figures of all rows on show, until all are counted with it.
 */
function useScan(options: ScanOptions) {
  const epoch = useHost().epoch.value;
  const subject = JSON.stringify([epoch, { ...options, max_length: null }]);
  const [wantedInFull, setWantedInFull] = useState<string | null>(null);
  const finished = useRef<{ subject: string; scan: Scan } | null>(null);
  const withLength = `${subject} ${options.max_length}`;
  const full = wantedInFull === withLength || finished.current?.subject === subject;
  const job = useJob("dataset_scan", { options, full }, epoch);
  if (full && job.fresh?.complete) finished.current = { subject, scan: job.fresh };
  const kept = job.work && finished.current?.subject === subject ? finished.current.scan : null;
  return {
    job: { ...job, data: kept ?? job.data },
    full,
    /** The figures on show are those of another tokenizer or of other options. */
    isStale: kept !== null || (job.work !== null && !job.work.partial && !full),
    error: job.fresh?.error ? failure(job.fresh.error) : job.error,
    scanAll() {
      setWantedInFull(withLength);
      job.retry();
    },
  };
}

export function ScanPane(props: {
  info: DatasetInfo;
  row: number;
  onRow(index: number): void;
  onMaxLength(length: number | null): void;
}) {
  const { options, layouts, trainers_length } = props.info;
  const { job, error, full, isStale, scanAll } = useScan(options);
  const { data: scan, work } = job;
  const startLabel = full ? "Resume" : "Scan all";
  const jump = useAction();
  const found = scan?.faults.filter(({ rows }) => rows) ?? [];
  return (
    <Pane label="Scan" class="pane side broad" busy={isStale}>
      <div class="line top">
        <strong role="status" class="grow">
          {scan?.coverage ?? (error ? "" : "Sampling…")}
        </strong>
        {(work || !scan?.complete) && (
          <button type="button" onClick={work ? job.stop : scanAll}>
            {work ? "Cancel" : startLabel}
          </button>
        )}
      </div>
      {work && <ProgressBar label="Scanning" work={work} />}
      <Refusal of={{ error: error ?? jump.error }} />
      {scan && (
        <Section title={found.length ? "Rows with a fault (click for the next)" : "Faults"}>
          {found.map(({ fault, label, rows, first }) => (
            <div key={fault} role="group" aria-label={`Rows: ${label}`} class="faulty">
              <button
                type="button"
                class="fault"
                onClick={() =>
                  jump.run(
                    "dataset_next",
                    { options, full, fault, after: props.row },
                    (to) => to !== null && props.onRow(to),
                  )
                }
              >
                {label} <span class="pill warning">{number(rows)}</span>
              </button>
              <div class="line flow fine">
                {first.map((index) => (
                  <button
                    key={index}
                    type="button"
                    class="link"
                    aria-label={`Open row ${index}`}
                    onClick={() => props.onRow(index)}
                  >
                    {number(index)}
                  </button>
                ))}
                {rows > first.length && (
                  <span class="muted">and {number(rows - first.length)} more</span>
                )}
              </div>
            </div>
          ))}
          {!found.length && <span>None in these rows.</span>}
          <Notes notes={scan.notes} />
        </Section>
      )}
      {scan && scan.lengths.length > 0 && (
        <Lengths
          lengths={scan.lengths}
          applied={options.max_length ?? trainers_length}
          onApply={layouts.length ? props.onMaxLength : undefined}
        />
      )}
    </Pane>
  );
}
