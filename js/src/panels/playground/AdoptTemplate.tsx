import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useHost } from "../../host/context";
import type { Action } from "../../protocol/useAction";
import { Line } from "../../ui/controls";
import { Refusal } from "../../ui/Refusal";

export function AdoptTemplate({ action, onClose }: { action: Action; onClose(): void }) {
  const frozen = useHost().frozen.value;
  const [source, setSource] = useState("");
  const bar = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => bar.current?.querySelector("input")?.focus({ preventScroll: true }), []);
  const adopt = () => action.run("adopt_template", { source }, onClose);
  return (
    <>
      <div ref={bar} class="toolbar">
        <Line
          label="Chat model to adopt the template of"
          class="grow mono"
          placeholder="Hub name or folder of a chat model"
          value={source}
          onInput={action.clearing(setSource)}
          onEnter={adopt}
        />
        <button
          type="button"
          class="primary"
          disabled={Boolean(frozen)}
          title={frozen ?? undefined}
          aria-disabled={action.running}
          onClick={adopt}
        >
          {action.running ? "Adopting…" : "Adopt"}
        </button>
      </div>
      <div class="toolbar muted fine">
        This also brings its markers, makes its end of turn eos, and sets pad.
      </div>
      <Refusal of={action} />
    </>
  );
}
