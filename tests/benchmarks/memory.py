"""Resident memory, in a process of its own."""

import ctypes
import gc
import json
import subprocess
import sys

from tests.benchmarks.measuring import Result


def results():
    printed = subprocess.check_output([sys.executable, "-m", __name__])
    return [Result(*fields) for fields in json.loads(printed)]


def _resident():
    import psutil

    gc.collect()
    if sys.platform == "linux":
        # Otherwise we would fill the space that loading freed, and seem to cost nothing.
        ctypes.CDLL("libc.so.6").malloc_trim(0)
    return psutil.Process().memory_info().rss


def _measure():
    import pandas  # noqa: F401
    import pyarrow.compute  # noqa: F401

    from tests.support import real
    from tokview import TokenizerView

    tok = real.load("llama3")
    start = _resident()
    view = TokenizerView(tok)
    view._repr_mimebundle_()
    view.workbench.check()
    shown = _resident()
    view.workbench.vocab("word")
    searched = _resident()
    for n in range(50):
        view.workbench.add(f"<new{n}>")
        view.workbench.rename(128011 + n, f"<renamed{n}>")
    edited = _resident()
    return [
        ("Memory for display and checks", (shown - start) / 1e6, "MB", 20),
        ("Memory a token, once searched", (searched - shown) / len(tok), "bytes", 150),
        ("Memory for 100 undo steps", (edited - searched) / 1e6, "MB", 50),
    ]


if __name__ == "__main__":
    print(json.dumps(_measure()))
