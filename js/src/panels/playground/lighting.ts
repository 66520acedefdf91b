/** Marks what matches a selector, directly: redrawing hundreds of tokens at each move would lag. */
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
