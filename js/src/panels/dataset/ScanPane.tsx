import { useEffect, useState } from "preact/hooks";
import { useHost } from "../../host/context";
import { failure } from "../../protocol/client";
import type { Failure, Scan } from "../../protocol/generated";
import { useAction } from "../../protocol/useAction";
import { Line, Pane, Section } from "../../ui/controls";
import { count, number, wholeNumber } from "../../ui/format";
import { Histogram } from "../../ui/Histogram";
import { NotANumber, Refusal } from "../../ui/Refusal";

const MOST_BARS = 24;
const TICK_EVERY = 6;

/** Asks for one step of the scan after another. An edit of the tokenizer starts a new sample. */
function useScan(split: string) {
  const { client, epoch } = useHost();
  const [order, setOrder] = useState<{ epoch: string; run: "full" | "stopped" } | null>(null);
  const [state, setState] = useState<{ scan?: Scan; error: Failure | null }>({ error: null });
  const now = epoch.value;
  const run = order?.epoch === now ? order.run : "sample";
  useEffect(() => {
    let wanted = run !== "stopped";
    async function scanAll(): Promise<void> {
      for (let restart = true; wanted; restart = false) {
        const scan = await client.request("dataset_scan", { split, full: run === "full", restart });
        if (wanted) setState({ scan, error: null });
        if (scan.finished) return;
      }
    }
    scanAll().catch((problem) => wanted && setState({ error: failure(problem) }));
    return () => {
      wanted = false;
    };
  }, [split, run, now, order]);
  return {
    ...state,
    running: run !== "stopped" && !state.error && !state.scan?.finished,
    order(next: "full" | "stopped") {
      setOrder({ epoch: now, run: next });
      if (next === "full")
        setState(({ scan }) => ({ scan: scan && { ...scan, finished: false }, error: null }));
    },
  };
}

export function ScanPane(props: { split: string; row: number; onRow(index: number): void }) {
  const { scan, error, running, order } = useScan(props.split);
  const jump = useAction();
  return (
    <Pane label="Scan" class="pane side broad">
      <div class="line top">
        <strong role="status" class="grow">
          {scan?.coverage ?? (error ? "" : "Sampling…")}
        </strong>
        {!scan?.complete && (
          <button type="button" onClick={() => order(running ? "stopped" : "full")}>
            {running ? "Cancel" : "Scan all"}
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
      {scan && scan.lengths.length > 0 && <Lengths lengths={scan.lengths} />}
      {scan && (
        <Section title="Rows with a fault (click for the next)">
          {scan.faults.map(({ fault, label, rows }) => (
            <button
              key={fault}
              type="button"
              class="fault"
              disabled={!rows}
              onClick={() =>
                jump.run(
                  "dataset_next",
                  { fault, after: props.row },
                  (to) => to !== null && props.onRow(to),
                )
              }
            >
              {label} <span class={rows ? "pill warning" : "muted"}>{number(rows)}</span>
            </button>
          ))}
        </Section>
      )}
    </Pane>
  );
}

function Lengths({ lengths }: { lengths: Scan["lengths"] }) {
  const { settings } = useHost().summary.value;
  const [typed, setTyped] = useState(String(settings.model_max_length ?? ""));
  const limit = wholeNumber(typed) ?? Number.NaN;
  const rowsWith = (test: (length: number) => boolean) =>
    lengths.reduce((sum, [length, rows]) => sum + (test(length) ? rows : 0), 0);
  const longest = lengths.at(-1)?.[0] ?? 0;
  const width = Math.max(1, Math.ceil((longest + 1) / MOST_BARS));
  const bars = Array.from({ length: Math.floor(longest / width) + 1 }, (_, at) => {
    const [least, most] = [at * width, (at + 1) * width - 1];
    return {
      name: `${least} to ${most} tokens`,
      value: rowsWith((length) => least <= length && length <= most),
      on: most > limit,
      tick: at % TICK_EVERY === 0 ? number(least) : undefined,
    };
  });
  const cut = rowsWith((length) => length > limit);
  const share = (100 * cut) / rowsWith(() => true);
  return (
    <Section title={`Length, up to ${count(longest, "token")}`}>
      <div class="cutting">
        <Histogram
          label="Lengths"
          bars={bars}
          units={["rows", "tokens"]}
          onPick={(_, last) => setTyped(String((last + 1) * width - 1))}
        />
      </div>
      <div class="line">
        <span class="muted">Max</span>
        <Line
          label="Max length"
          class="short"
          placeholder="length"
          value={typed}
          onInput={setTyped}
        />
        <span role="status">{limit > 0 && `cuts ${share.toFixed(1)}% (${count(cut, "row")})`}</span>
      </div>
      <NotANumber typed={typed} />
    </Section>
  );
}
