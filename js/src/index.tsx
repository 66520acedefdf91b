import { render as draw } from "preact";
import { App } from "./App";
import { createHost, HostContext } from "./host/context";
import { keepFocus } from "./host/focus";
import type { Model } from "./host/model";
import { copyRealText } from "./host/realText";
import { followTheme } from "./host/theme";

declare const STYLES: string;

function render({ model, el }: { model: Model; el: HTMLElement }): () => void {
  const holder = el.appendChild(document.createElement("div"));
  holder.className = "tokview";
  // Without these, `b` in the grid inserts a notebook cell and `d d` deletes one.
  holder.dataset.lmSuppressShortcuts = "true";
  for (const type of ["keydown", "keypress", "keyup", "copy", "cut", "paste"]) {
    holder.addEventListener(type, (event) => event.stopPropagation());
  }
  const root = holder.attachShadow({ mode: "open" });
  holder.addEventListener("copy", (event) => copyRealText(event, root));
  const host = createHost(model);
  const stopFocus = keepFocus(root);
  const stopTheme = followTheme(holder);
  draw(
    <HostContext.Provider value={host}>
      <style>{STYLES}</style>
      <App />
    </HostContext.Provider>,
    root,
  );
  return () => {
    draw(null, root);
    stopTheme();
    stopFocus();
    host.dispose();
    holder.remove();
  };
}

export default { render };
