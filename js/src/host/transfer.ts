/** A server on plain HTTP has no `navigator.clipboard`, and an iframe may forbid it. */
export async function copyText(wanted: string | Promise<string>): Promise<void> {
  try {
    // WebKit allows a write only during the click, so it gets the promise of a text that is fetched.
    const blob = Promise.resolve(wanted).then((text) => new Blob([text], { type: "text/plain" }));
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })]);
  } catch {
    const text = await wanted;
    const fill = (event: ClipboardEvent) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", fill, { capture: true });
    const copied = document.execCommand("copy");
    document.removeEventListener("copy", fill, { capture: true });
    if (!copied) throw new Error("The browser refused to copy.");
  }
}

export function download(name: string, text: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
