"""Keeps the text of a Rust panic off stderr, where we report the panic as an error of our own.

Rust writes straight to the process's stderr, and the library has no switch for that.
"""

import os
import re
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_STDERR = 2
_PANIC = re.compile(rb"\n?^thread '.*panicked at ", re.MULTILINE)
_lock = threading.Lock()
_holders = 0
_diversion = ExitStack()


@contextmanager
def panics_unprinted() -> Iterator[None]:
    """Holds stderr back until the last such block ends, so it suits only short work."""
    global _holders
    with _lock:
        if _holders == 0 and sys.__stderr__ is not None:
            _diversion.enter_context(_stderr_diverted())
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _diversion.close()


@contextmanager
def _stderr_diverted() -> Iterator[None]:
    """Passes on what came before the first panic. Nothing marks where a panic's text ends."""
    with tempfile.TemporaryFile() as held, open(os.dup(_STDERR), "wb") as original:
        try:
            os.dup2(held.fileno(), _STDERR)
            yield
        finally:
            os.dup2(original.fileno(), _STDERR)
            held.seek(0)
            original.write(_PANIC.split(held.read(), maxsplit=1)[0])
