import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { ActiveContext, type Tab, useHost } from "../host/context";
import { useRead } from "../protocol/useRead";
import { Later, loadPanels } from "../ui/Later";
import type { Runtime } from "./Checks";
import { Editing } from "./Editing";
import { VocabTable } from "./vocabulary/VocabTable";

const TABS: Tab[] = ["Vocabulary", "Special tokens", "Playground", "Corpus", "Checks", "Changes"];
/** Lets the first rows, and the page that an edit refreshes, go first. */
const CHECK_DELAY_MS = 400;

export function TokenizerView() {
  const host = useHost();
  const { tab, summary } = host;
  useLayoutEffect(() => {
    const timer = setTimeout(loadPanels, CHECK_DELAY_MS, host);
    return () => clearTimeout(timer);
  }, []);
  const [runtime, setRuntime] = useState<Runtime>(null);
  const findings = useRead("findings", { runtime }, { delay: CHECK_DELAY_MS });
  const id = useId();
  const opened = useRef(new Set<Tab>()).current.add(tab.value);
  const badges: Partial<Record<Tab, [number, string]>> = {
    Checks: [findings.data?.length ?? 0, findings.data?.[0]?.severity ?? ""],
    Changes: [summary.value.steps, ""],
  };
  const panels = {
    Vocabulary: <VocabTable />,
    "Special tokens": <Later draw={({ SpecialTokens }) => <SpecialTokens />} />,
    Playground: <Later draw={({ Playground }) => <Playground />} />,
    Corpus: <Later draw={({ Corpus }) => <Corpus />} />,
    Checks: (
      <Later
        draw={({ Checks }) => (
          <Checks findings={findings} runtime={runtime} onRuntime={setRuntime} />
        )}
      />
    ),
    Changes: <Later draw={({ Changes }) => <Changes />} />,
  };

  function onKeyDown(event: KeyboardEvent): void {
    const at = TABS.indexOf(tab.value);
    const moves: Record<string, number> = {
      ArrowRight: at + 1,
      ArrowLeft: at + TABS.length - 1,
      Home: 0,
      End: TABS.length - 1,
    };
    const to = (moves[event.key] ?? Number.NaN) % TABS.length;
    const next = TABS[to];
    if (!next) return;
    event.preventDefault();
    tab.value = next;
    ((event.currentTarget as HTMLElement).children[to] as HTMLElement).focus();
  }

  return (
    <Editing>
      <div role="tablist" aria-label="Views" class="tabs" onKeyDown={onKeyDown}>
        {TABS.map((name, at) => {
          const [amount, tone] = badges[name] ?? [0, ""];
          return (
            <button
              key={name}
              type="button"
              role="tab"
              id={`${id}-${at}`}
              aria-selected={name === tab.value}
              aria-description={amount ? `${amount}` : undefined}
              tabIndex={name === tab.value ? 0 : -1}
              onClick={() => {
                tab.value = name;
              }}
            >
              {name}
              {amount > 0 && (
                <span aria-hidden="true" class={`pill ${tone}`}>
                  {amount}
                </span>
              )}
            </button>
          );
        })}
      </div>
      {TABS.map((name, at) => (
        <div
          key={name}
          role="tabpanel"
          class="panel"
          aria-labelledby={`${id}-${at}`}
          hidden={name !== tab.value}
        >
          <ActiveContext.Provider value={name === tab.value}>
            {opened.has(name) && panels[name]}
          </ActiveContext.Provider>
        </div>
      ))}
    </Editing>
  );
}

export function SpecialTokenEditor() {
  return (
    <Editing>
      <div class="panel ruled">
        <Later draw={({ SpecialTokens }) => <SpecialTokens />} />
      </div>
    </Editing>
  );
}
