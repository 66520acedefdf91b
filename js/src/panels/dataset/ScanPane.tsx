import { useEffect, useState } from "preact/hooks";
import { useHost } from "../../host/context";
import { failure } from "../../protocol/client";
import type { DatasetInfo, Failure, Scan, ScanOptions } from "../../protocol/generated";
import { useAction } from "../../protocol/useAction";
import { Notes } from "../../ui/Answer";
import { Pane, Section } from "../../ui/controls";
import { number } from "../../ui/format";
import { Refusal } from "../../ui/Refusal";
import { Lengths } from "./Lengths";

interface Order {
  key: string;
  full: boolean;
  stopped: boolean;
}

/** Asks for one step after another. An edit of the tokenizer or the options starts a new sample. */
function useScan(options: ScanOptions) {
  const { client, epoch } = useHost();
  const key = JSON.stringify([epoch.value, options]);
  const [last, setOrder] = useState<Order | null>(null);
  const order = last?.key === key ? last : null;
  const { full = false, stopped = false } = order ?? {};
  const [state, setState] = useState<{ scan?: Scan; error: Failure | null; key?: string }>({
    error: null,
  });
  useEffect(() => {
    let wanted = !stopped;
    async function scanAll(): Promise<void> {
      while (wanted) {
        const scan = await client.request("dataset_scan", { options, full });
        if (wanted) setState({ scan, error: scan.error ? failure(scan.error) : null, key });
        if (scan.finished || scan.error) return;
      }
    }
    scanAll().catch((problem) => wanted && setState({ error: failure(problem), key }));
    return () => {
      wanted = false;
    };
  }, [key, order]);
  const isStale = state.key !== key;
  return {
    ...state,
    full,
    isStale,
    running: !stopped && (isStale || (!state.error && !state.scan?.finished)),
    stop: () => setOrder({ key, full, stopped: true }),
    scanAll() {
      setOrder({ key, full: true, stopped: false });
      setState((now) => ({
        ...now,
        scan: now.scan && { ...now.scan, finished: false },
        error: null,
      }));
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
  const { scan, error, running, full, isStale, stop, scanAll } = useScan(options);
  const jump = useAction();
  const found = scan?.faults.filter(({ rows }) => rows) ?? [];
  return (
    <Pane label="Scan" class="pane side broad" busy={isStale}>
      <div class="line top">
        <strong role="status" class="grow">
          {scan?.coverage ?? (error ? "" : "Sampling…")}
        </strong>
        {!scan?.complete && (
          <button type="button" onClick={running ? stop : scanAll}>
            {running ? "Cancel" : full ? "Resume" : "Scan all"}
          </button>
        )}
      </div>
      {running && (
        <progress
          aria-label="Scanning"
          {...(scan?.total ? { max: scan.total, value: scan.scanned } : {})}
        />
      )}
      <Refusal of={{ error: error ?? jump.error }} />
      {scan && (
        <Section title={found.length ? "Rows with a fault (click for the next)" : "Faults"}>
          {found.map(({ fault, label, rows }) => (
            <button
              key={fault}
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
