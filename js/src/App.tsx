import type { JSX } from "preact";
import { useHost } from "./host/context";
import { DatasetView } from "./panels/dataset/DatasetView";
import { TokenizerDiff } from "./panels/diff/TokenizerDiff";
import { Playground } from "./panels/playground/Playground";
import { SpecialTokenEditor, TokenizerView } from "./panels/TokenizerView";
import { VocabTable } from "./panels/vocabulary/VocabTable";

const WIDGETS: Record<string, () => JSX.Element> = {
  TokenizerView,
  VocabTable,
  Playground,
  SpecialTokenEditor,
  TokenizerDiff,
  DatasetView,
};

const STATUS = {
  ready: "",
  busy: "The kernel is busy. This will update when it answers.",
  gone: "The kernel is gone, so this is a still picture. Run the cell again.",
};

export function App() {
  const { kind, height, client } = useHost();
  const Widget = WIDGETS[kind] ?? TokenizerView;
  const status = client.status.value;
  return (
    <div class="frame" style={{ height: `${height.value}px` }}>
      <Widget />
      <div role="status" class={`kernel ${status}`}>
        {STATUS[status]}
      </div>
    </div>
  );
}
