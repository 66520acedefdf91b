import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

export function Popover(props: {
  label: string;
  class?: string;
  onClose(): void;
  children: ComponentChildren;
}) {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    box.current?.querySelector<HTMLElement>(":is(input, select, button):enabled")?.focus();
  }, []);
  return (
    <div
      ref={box}
      role="dialog"
      aria-label={props.label}
      class={`popover ${props.class ?? ""}`}
      onKeyDown={(event) => event.key === "Escape" && props.onClose()}
    >
      {props.children}
    </div>
  );
}
