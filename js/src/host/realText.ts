import { SYMBOLS } from "../ui/Glyphs";

const REAL = Object.fromEntries(Object.entries(SYMBOLS).map(([real, shown]) => [shown, real]));
/** Drawn beside the text, and not part of it. A group of byte tokens starts with its character. */
const EXTRAS = ".masks, .bytes > .token, .token.hole, .pill";

function realText(node: Text, range: Range): string {
  const around = node.parentElement;
  const end = node === range.endContainer ? range.endOffset : undefined;
  const text = node.data.slice(node === range.startContainer ? range.startOffset : 0, end);
  if (!text || !around || around.closest(EXTRAS)) return "";
  if (around.matches(".space")) return [...text].map((symbol) => REAL[symbol]).join("");
  if (!around.matches(".code")) return text;
  const [, point] = node.data.split("U+");
  return point ? String.fromCodePoint(Number.parseInt(point, 16)) : "\ufffd";
}

/** Copying a selection of tokens gives the spaces and line breaks, not their symbols. */
export function copyRealText(event: ClipboardEvent, root: ShadowRoot): void {
  if (root.activeElement?.matches("input, textarea")) return;
  const [ends] = getSelection()?.getComposedRanges?.({ shadowRoots: [root] }) ?? [];
  if (!ends || ends.collapsed) return;
  const range = new Range();
  range.setStart(ends.startContainer, ends.startOffset);
  range.setEnd(ends.endContainer, ends.endOffset);
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes: Text[] = [];
  while (walker.nextNode()) {
    const node = walker.currentNode as Text;
    if (range.intersectsNode(node) && node.parentElement?.checkVisibility()) nodes.push(node);
  }
  if (!nodes.some((node) => node.parentElement?.closest(".glyphs"))) return;
  const blockOf = (node?: Text) => node?.parentElement?.closest(".tokens, div:not(.tokens *)");
  const parts = nodes.map((node, at) => {
    const startsBlock = at > 0 && blockOf(node) !== blockOf(nodes[at - 1]);
    return (startsBlock ? "\n" : "") + realText(node, range);
  });
  event.clipboardData?.setData("text/plain", parts.join(""));
  event.preventDefault();
}
