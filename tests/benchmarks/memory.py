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


def _peak_of_scan(bench, rows, as_row=str):
    import psutil

    process, text, peaks = psutil.Process(), prose(2_000), []

    class Stream:
        def __iter__(self):
            for n in range(rows):
                if n % 50 == 0:
                    peaks.append(process.memory_info().rss)
                yield as_row(f"{n} {text}")

    bench.scan(Stream())
    return max(peaks) / 1e6


def _as_chat(text):
    return [{"role": "user", "content": text}, {"role": "assistant", "content": "Fine"}]


def _kilobytes_a_step(special):
    from tokview import Workbench, example_tokenizer

    bench, rounds = Workbench(example_tokenizer()), 10
    bench.add("<|code_{1..65000}|>", special=special)

    def four_steps(n):
        bench.add(f"<new{n}>")
        bench.rename(2_000 + n, f"<renamed{n}>")
        bench.set_flags(30_000 + n, lstrip=True)
        bench.set_role("pad", f"<new{n}>")

    for n in range(3):  # Until the allocators have all the room that one edit needs.
        four_steps(rounds + n)
    start = _resident()
    for n in range(rounds):
        four_steps(n)
    return (_resident() - start) / (4 * rounds) / 1e3


def _measure():
    import pandas  # noqa: F401
    import pyarrow.compute  # noqa: F401

    from tests.support import real
    from tokview import TokenizerView, Workbench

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
    chatty = Workbench(real.load("smollm2"))
    few, many = (_peak_of_scan(chatty, rows, _as_chat) for rows in (2_000, 20_000))
    return [
        ("Memory for display and checks", (shown - start) / 1e6, "MB", 20),
        ("Memory a token, once searched", (searched - shown) / len(tok), "bytes", 150),
        ("Memory for 100 undo steps", (edited - searched) / 1e6, "MB", 50),
        ("Memory a step at 65,000 added tokens, plain", _kilobytes_a_step(False), "KB", 200),
        ("Memory a step at 65,000 added tokens, special", _kilobytes_a_step(True), "KB", 200),
        ("Peak memory, scanning a 40 MB stream", long, "MB", None, "a 4 MB stream", short),
        ("The same as chats, smollm2", many, "MB", None, "a 4 MB stream", few),
    ]


if __name__ == "__main__":
    print(json.dumps(_measure()))
