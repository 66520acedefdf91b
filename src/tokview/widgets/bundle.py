"""The JavaScript that a widget sends to the browser."""

import base64
import gzip
import hashlib
import os
from pathlib import Path

_BUNDLE = Path(__file__).with_name("static") / "widget.js"
#: A page unpacks and compiles each version once, however many widgets it shows.
_LOADER = """
async function load(packed) {
  const bytes = Uint8Array.from(atob(packed), (char) => char.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const headers = { "Content-Type": "text/javascript" };
  const url = URL.createObjectURL(await new Response(stream, { headers }).blob());
  return (await import(url)).default;
}
globalThis.tokviewBundles ??= {};
globalThis.tokviewBundles["VERSION"] ??= load("PACKED");
export default await globalThis.tokviewBundles["VERSION"];
"""


def pack_bundle() -> str | Path:
    """Gives a small module that holds the bundle compressed, since Jupyter's socket does not."""
    # anywidget reloads a path when the file changes, but then keeps every widget alive.
    if os.environ.get("ANYWIDGET_HMR") == "1":
        return _BUNDLE
    source = _BUNDLE.read_bytes()
    loader = _LOADER.replace("VERSION", hashlib.sha256(source).hexdigest()[:16])
    return loader.replace("PACKED", base64.b64encode(gzip.compress(source, 6, mtime=0)).decode())
