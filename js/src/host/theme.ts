/** Each host has its own way of saying that the page is dark. */
function isDark(): boolean {
  const { body, documentElement: html } = document;
  const vscode = body.dataset.vscodeThemeKind;
  if (vscode) return vscode === "vscode-dark" || vscode === "vscode-high-contrast";
  if (body.dataset.jpThemeLight) return body.dataset.jpThemeLight === "false";
  return [html, body].some(
    (element) =>
      element.getAttribute("theme") === "dark" ||
      element.dataset.theme === "dark" ||
      ["dark", "theme-dark", "vscode-dark"].some((name) => element.classList.contains(name)),
  );
}

export function followTheme(element: HTMLElement): () => void {
  const update = () => {
    element.dataset.theme = isDark() ? "dark" : "light";
  };
  const observer = new MutationObserver(update);
  for (const watched of [document.documentElement, document.body]) {
    observer.observe(watched, { attributes: true });
  }
  update();
  return () => observer.disconnect();
}
