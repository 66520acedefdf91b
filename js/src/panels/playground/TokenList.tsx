import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useState } from "preact/hooks";
import { useHost } from "../../host/context";
import type { TraceToken } from "../../protocol/generated";

/** Tokens that the arrow keys walk through. A click or Enter opens one in the vocabulary. */
export function TokenList(props: {
  label: string;
  class: string;
  tokens: TraceToken[];
  /** Of another tokenizer, whose ids mean other tokens in this vocabulary. */
  foreign?: boolean;
  onCursor(chip: HTMLElement | null): void;
  onSpace?(position: number): void;
  /** Draws the chips, with element ids from this prefix. */
  children(prefix: string): ComponentChildren;
}) {
  const { tokens } = props;
  const host = useHost();
  const id = useId();
  const [cursor, setCursor] = useState<{ position: number; list: HTMLElement } | null>(null);
  useLayoutEffect(() => {
    const chip =
      cursor?.list.querySelector<HTMLElement>(`[data-tokens="${cursor.position}"]`) ?? null;
    props.onCursor(chip);
    chip?.scrollIntoView({ block: "nearest" });
  }, [cursor, tokens]);

  function open(position: number): void {
    const token = tokens[position];
    if (token && !props.foreign && token.kind !== "hole") host.open("Vocabulary", token.id);
  }
  function onKeyDown(event: KeyboardEvent): void {
    const position = cursor?.position ?? -1;
    const last = tokens.length - 1;
    const moves: Record<string, number> = {
      ArrowRight: position + 1,
      ArrowLeft: position - 1,
      Home: 0,
      End: last,
    };
    const to = moves[event.key];
    const list = event.currentTarget as HTMLElement;
    if (to !== undefined) setCursor({ position: Math.max(0, Math.min(to, last)), list });
    else if (event.key === "Enter") open(position);
    else if (event.key === " ") props.onSpace?.(position);
    else return;
    event.preventDefault();
  }
  if (!tokens.length) return null;
  return (
    <div
      role="listbox"
      aria-label={props.label}
      aria-orientation="horizontal"
      aria-activedescendant={
        cursor && tokens[cursor.position] ? `${id}-${cursor.position}` : undefined
      }
      tabIndex={0}
      class={props.class}
      onClick={(event) => open(numbersOn(event.target, "tokens")[0] ?? -1)}
      onKeyDown={onKeyDown}
      onBlur={() => setCursor(null)}
    >
      {props.children(id)}
    </div>
  );
}

/** Marks what matches a selector, directly: redrawing hundreds of tokens position each move would lag. */
export function light(root: HTMLElement | null, selector: string): void {
  for (const old of root?.querySelectorAll("[data-lit]") ?? []) old.removeAttribute("data-lit");
  if (!selector) return;
  for (const element of root?.querySelectorAll(selector) ?? [])
    element.setAttribute("data-lit", "");
}

/** The numbers in the `data-` attribute of that name, on or around an element. */
export function numbersOn(target: EventTarget | null, name: "tokens" | "passage"): number[] {
  const holder = (target as HTMLElement | null)?.closest<HTMLElement>(`[data-${name}]`);
  return holder?.dataset[name]?.split(" ").map(Number) ?? [];
}
