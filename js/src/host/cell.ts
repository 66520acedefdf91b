/** Notes the notebook cell around a display, which is no longer around it when it is removed. */
export function followCell(holder: HTMLElement): { stop(): Element | null } {
  let cell: Element | null = null;
  // It is drawn before it is put on the page, where it first gets a size.
  const observer = new ResizeObserver(() => {
    cell = holder.closest(".jp-Cell") ?? cell;
  });
  observer.observe(holder);
  return {
    stop() {
      observer.disconnect();
      return cell;
    },
  };
}
