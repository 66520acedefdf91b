// The second bundle: all that the first rows do not need. `Later` draws these once they have come.
export { Changes } from "./Changes";
export { Checks } from "./Checks";
export { Corpus } from "./corpus/Corpus";
export { DatasetView } from "./dataset/DatasetView";
export { TokenizerDiff } from "./diff/TokenizerDiff";
export { Playground } from "./playground/Playground";
export { SaveForm } from "./SaveForm";
export { Settings } from "./Settings";
export { SpecialTokens } from "./special/SpecialTokens";
export { Charts } from "./vocabulary/Charts";
export { TokenDetail } from "./vocabulary/TokenDetail";
