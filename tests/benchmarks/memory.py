"""Resident memory, in a process of its own."""

import ctypes
import gc
import json
import subprocess
import sys

from tests.benchmarks.measuring import Result, prose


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


def _peak_of_scan(bench, rows):
    import psutil

    process, text, peaks = psutil.Process(), prose(2_000), []

    class Stream:
        def __iter__(self):
            for n in range(rows):
                if n % 50 == 0:
                    peaks.append(process.memory_info().rss)
                yield f"{n} {text}"

    bench.scan(Stream())
    return max(peaks) / 1e6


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
    short, long = (_peak_of_scan(view.workbench, rows) for rows in (2_000, 20_000))
    return [
        ("Memory for display and checks", (shown - start) / 1e6, "MB", 20),
        ("Memory a token, once searched", (searched - shown) / len(tok), "bytes", 150),
        ("Memory for 100 undo steps", (edited - searched) / 1e6, "MB", 50),
        ("Peak memory, scanning a 40 MB stream", long, "MB", None, "a 4 MB stream", short),
    ]


if __name__ == "__main__":
    print(json.dumps(_measure()))
