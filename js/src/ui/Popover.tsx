import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Later, type Panels, panels } from "./Later";

/** It takes the focus as it opens. A form that comes later gets it only if it is still there. */
export function Popover(props: {
  label: string;
  onClose(): void;
  draw(loaded: Panels): ComponentChildren;
}) {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => box.current?.focus(), []);
  useLayoutEffect(() => {
    const root = box.current?.getRootNode() as ShadowRoot | undefined;
    if (!box.current || root?.activeElement !== box.current) return;
    box.current.querySelector<HTMLElement>(":is(input, select, button):enabled")?.focus();
  }, [panels.value]);
  return (
    <div
      ref={box}
      role="dialog"
      tabIndex={-1}
      aria-label={props.label}
      class="popover"
      onKeyDown={(event) => event.key === "Escape" && props.onClose()}
    >
      <Later draw={props.draw} />
    </div>
  );
}
