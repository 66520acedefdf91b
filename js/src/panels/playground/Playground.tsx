import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { ActiveContext, useHost } from "../../host/context";
import { useAction } from "../../protocol/useAction";
import { Answer } from "../../ui/Answer";
import { Segmented } from "../../ui/controls";
import { UndoRedo } from "../UndoRedo";
import { ChatMode } from "./ChatMode";
import { CompareMode } from "./CompareMode";
import { IdsMode } from "./IdsMode";
import { StagesMode } from "./StagesMode";
import { TextMode } from "./TextMode";

const MODES = ["Text", "Pair", "Chat", "Ids", "Stages", "Compare"] as const;
type Mode = (typeof MODES)[number];

export function Playground() {
  const host = useHost();
  const active = useContext(ActiveContext);
  const [mode, setMode] = useState<Mode>(host.chat.peek().draft ? "Chat" : "Text");
  const travelling = useAction();
  const bar = useRef<HTMLDivElement>(null);
  const chosen = useRef(mode);
  useLayoutEffect(() => void (host.tried.value && setMode("Text")), [host.tried.value]);
  // Each mode has its own toolbar, so the focus follows to the new one.
  useLayoutEffect(() => {
    if (chosen.current === mode) return;
    chosen.current = mode;
    const pressed = ".panel:not([hidden]) > .toolbar > .segmented [aria-pressed=true]";
    bar.current?.querySelector<HTMLElement>(`:scope > ${pressed}`)?.focus();
  });
  if (!host.summary.value.can.encode) {
    return (
      <p class="empty">A config file has no vocabulary to encode with. Open its whole folder.</p>
    );
  }
  const modes = (
    <Segmented label="Mode" options={MODES.map((m) => [m, m])} value={mode} onChange={setMode} />
  );
  const hasSteps = host.summary.value.undo !== null || host.summary.value.redo !== null;
  const panels = [
    [
      mode === "Text" || mode === "Pair",
      <TextMode key="text" modes={modes} paired={mode === "Pair"} />,
    ],
    [mode === "Chat", <ChatMode key="chat" modes={modes} />],
    [mode === "Ids", <IdsMode key="ids" modes={modes} />],
    [mode === "Stages", <StagesMode key="stages" modes={modes} />],
    [mode === "Compare", <CompareMode key="compare" modes={modes} />],
  ] as const;
  return (
    <div ref={bar} class="panel">
      {panels.map(([shown, panel], at) => (
        <div key={at} class="panel" hidden={!shown}>
          <ActiveContext.Provider value={active && shown}>{panel}</ActiveContext.Provider>
        </div>
      ))}
      {!host.hasTabs && hasSteps && (
        <div class="toolbar footer">
          <UndoRedo action={travelling} />
          <div class="grow">
            <Answer of={travelling} />
          </div>
        </div>
      )}
    </div>
  );
}
