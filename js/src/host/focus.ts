const FALLBACKS = [
  "[role=dialog] input",
  "[role=grid]",
  "textarea",
  "[role=tab][aria-selected=true]",
  "button",
];

const isUsable = (element: Element): boolean =>
  element.getClientRects().length > 0 && !element.matches(":disabled");

/**
 * When the focused control goes away, the browser gives the focus to the page, where the next key
 * is a notebook shortcut. This hands it to the control's successor, or to the panel's main one.
 */
export function keepFocus(root: ShadowRoot): () => void {
  let last: Element | null = null;
  const track = (event: Event) => {
    const [target] = event.composedPath();
    const isOurs = event.composedPath().includes(root);
    if (!isOurs) last = null;
    else if (event.type === "focusin") last = target as Element;
  };
  const observer = new MutationObserver(() => {
    if (!last || isUsable(last)) return;
    const label = last.getAttribute("aria-label");
    const selectors = [...(label ? [`[aria-label="${CSS.escape(label)}"]`] : []), ...FALLBACKS];
    const candidates = selectors.flatMap((one) => [...root.querySelectorAll<HTMLElement>(one)]);
    last = null;
    candidates.find(isUsable)?.focus({ preventScroll: true });
  });
  observer.observe(root, {
    subtree: true,
    childList: true,
    attributeFilter: ["hidden", "disabled"],
  });
  const listening = new AbortController();
  const options = { capture: true, signal: listening.signal };
  // A move within the shadow root does not reach the document.
  root.addEventListener("focusin", track, options);
  document.addEventListener("pointerdown", track, options);
  document.addEventListener("focusin", track, options);
  return () => {
    observer.disconnect();
    listening.abort();
  };
}
