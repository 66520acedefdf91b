import type { JSX } from "preact";
import { useHost } from "./host/context";
import { SpecialTokenEditor, TokenizerView } from "./panels/TokenizerView";
import { VocabTable } from "./panels/vocabulary/VocabTable";
import { failure } from "./protocol/client";
import { Later } from "./ui/Later";
import { Refusal } from "./ui/Refusal";

const WIDGETS: Record<string, () => JSX.Element> = {
  TokenizerView,
  VocabTable,
  SpecialTokenEditor,
  Playground: () => <Later draw={({ Playground }) => <Playground />} />,
  TokenizerDiff: () => <Later draw={({ TokenizerDiff }) => <TokenizerDiff />} />,
  DatasetView: () => <Later draw={({ DatasetView }) => <DatasetView />} />,
};

const STATUS = {
  ready: "",
  busy: "The kernel is busy. This will update when it answers.",
  gone: "The kernel is gone, so this is a still picture. Run the cell again.",
};

/** Shows a failure that has no control to stand beside, as when a form is closed during a save. */
function LateFailure() {
  const { lateFailure } = useHost();
  if (lateFailure.value === null) return null;
  function dismiss(): void {
    lateFailure.value = null;
  }
  return (
    <Refusal of={{ error: failure(`An earlier action failed. ${lateFailure.value}`) }}>
      <button type="button" onClick={dismiss}>
        Dismiss
      </button>
    </Refusal>
  );
}

export function App() {
  const { kind, height, client } = useHost();
  const Widget = WIDGETS[kind] ?? TokenizerView;
  const status = client.status.value;
  return (
    <div class="frame" style={{ height: `${height.value}px` }}>
      <Widget />
      <LateFailure />
      <div role="status" class={`kernel ${status}`}>
        {STATUS[status]}
      </div>
    </div>
  );
}
