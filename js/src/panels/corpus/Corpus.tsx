import { useLayoutEffect, useState } from "preact/hooks";
import { useHost } from "../../host/context";
import { useJob } from "../../protocol/useJob";
import { Segmented } from "../../ui/controls";
import { count } from "../../ui/format";
import { TakeTokens } from "../TakeTokens";
import { Chooser, ReadStatus } from "./Chooser";
import { Fitting } from "./Fitting";
import { Measured } from "./Measured";
import { Quality } from "./Quality";

type Mode = "measure" | "grow" | "shrink" | "quality";

const MODES: Array<[Mode, string]> = [
  ["measure", "Measure"],
  ["grow", "Grow"],
  ["shrink", "Shrink"],
];
const WITH_A_MODEL: typeof MODES = [...MODES, ["quality", "Quality"]];

export function Corpus() {
  const { summary, epoch, counted, paths } = useHost();
  const version = summary.value.corpus;
  const [mode, setMode] = useState<Mode>("measure");
  const reading = useJob("corpus_read", version ? { which: "corpus" } : null, `${version}`);
  const facts = reading.fresh?.facts ?? null;
  // Also while the tab is hidden, because the Vocabulary's counts come from it.
  const measuring = useJob("corpus_measure", facts && {}, `${epoch.value} ${version}`);
  const measures = facts && measuring.fresh;
  useLayoutEffect(() => {
    counted.value = measures ? `${epoch.peek()} ${version}` : "";
  }, [measures]);

  if (!version) {
    return (
      <div class="pane invitation">
        <strong>How well does this vocabulary fit your text?</strong>
        <p class="muted">
          Choose a corpus to measure it, to grow it by real merges, or to save a smaller copy. It
          may be text, JSON Lines, CSV or Parquet, or a folder of such files.
        </p>
        <Chooser which="corpus" />
        <p class="muted">Or grow it from another tokenizer, with no corpus.</p>
        <TakeTokens source={paths.tokenizer} />
      </div>
    );
  }
  const hasModel = Boolean(summary.value.model?.loaded);
  const shown = facts ?? (reading.work && reading.data?.facts);
  return (
    <>
      <div class="toolbar">
        <Segmented
          label="Corpus mode"
          options={hasModel ? WITH_A_MODEL : MODES}
          value={mode}
          onChange={setMode}
        />
        <span role="status" class="corpus-name">
          {facts && (
            <>
              <strong>{facts.name}</strong>{" "}
              <span class="muted">
                {facts.texts > 0 && `${count(facts.texts, "text")} · `}
                {count(facts.words, "word")}
              </span>
            </>
          )}
        </span>
        <Chooser which="corpus" />
      </div>
      {!facts && (
        <div class="toolbar">
          <ReadStatus which="corpus" job={reading} />
        </div>
      )}
      {shown && mode === "measure" && <Measured job={measuring} facts={shown} />}
      {shown && mode === "quality" && <Quality name={shown.name} isReady={facts !== null} />}
      {shown && (mode === "grow" || mode === "shrink") && (
        <Fitting
          direction={mode}
          isReady={facts !== null}
          onQuality={hasModel ? () => setMode("quality") : null}
          hasUnknown={Boolean(measuring.data?.report.measurements[0]?.unknown)}
        />
      )}
    </>
  );
}
