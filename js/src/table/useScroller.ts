import { useLayoutEffect, useRef, useState } from "preact/hooks";

export const ROW_HEIGHT = 26;
/** Browsers cap an element's height, from 11 million px at a pixel ratio of 3. */
const MOST_PIXELS = 8_000_000;

/**
 * Scrolls any number of rows. `top` is the true offset in pixels. Past the cap the scrollbar
 * only approximates it, so the wheel and the keys move `top` and the scrollbar follows.
 */
export function useScroller(total: number) {
  const ref = useRef<HTMLDivElement>(null);
  const [height, setHeight] = useState(0);
  const [wantedTop, setTop] = useState(0);
  const range = Math.max(0, total * ROW_HEIGHT - height);
  const barRange = Math.min(range, MOST_PIXELS);
  const top = Math.min(wantedTop, range);
  const now = useRef({ top, range, barRange, height, bar: 0 }).current;
  Object.assign(now, { top, range, barRange, height });

  function moveTo(offset: number): void {
    // Touching the scrollbar lays out the whole page, which the first rows should not wait for.
    if (!offset && !now.top && !now.bar) return;
    now.top = Math.max(0, Math.min(offset, now.range));
    setTop(now.top);
    const element = ref.current;
    if (!element) return;
    element.scrollTop = now.range ? (now.top / now.range) * now.barRange : 0;
    now.bar = element.scrollTop;
  }

  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return;
    const onScroll = () => {
      if (!element.clientHeight || element.scrollTop === now.bar) return;
      now.bar = element.scrollTop;
      const atEnd = now.bar >= now.barRange - 2;
      now.top = atEnd ? now.range : Math.round((now.bar / now.barRange) * now.range);
      setTop(now.top);
    };
    const onWheel = (event: WheelEvent) => {
      const delta = event.deltaY * ([1, ROW_HEIGHT, now.height][event.deltaMode] ?? 1);
      const canMove = delta < 0 ? now.top > 0 : now.top < now.range;
      if (now.range === now.barRange || event.ctrlKey || !canMove) return;
      event.preventDefault();
      const most = Math.max(ROW_HEIGHT, now.height - ROW_HEIGHT);
      moveTo(now.top + Math.max(-most, Math.min(delta, most)));
    };
    // The element has no size while it is detached or scrolled away, and forgets its position.
    const observer = new ResizeObserver(() => {
      if (!element.clientHeight) return;
      setHeight(element.clientHeight - ROW_HEIGHT);
      if (element.scrollTop !== now.bar) moveTo(now.top);
    });
    observer.observe(element);
    element.addEventListener("scroll", onScroll);
    element.addEventListener("wheel", onWheel, { passive: false });
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    if ((now.top || now.bar) && ref.current?.clientHeight) moveTo(now.top);
  }, [range]);

  return {
    ref,
    height,
    top,
    barRange,
    moveTo,
    reveal(index: number, centre = false): void {
      const start = index * ROW_HEIGHT;
      const isInView = start >= now.top && start + ROW_HEIGHT <= now.top + now.height;
      if (isInView) return;
      const rowsAbove = Math.floor(now.height / ROW_HEIGHT / 2);
      if (centre) moveTo(start - rowsAbove * ROW_HEIGHT);
      else moveTo(start < now.top ? start : start + ROW_HEIGHT - now.height);
    },
  };
}
