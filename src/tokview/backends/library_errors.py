"""Keeps what the libraries raise and log from reaching the user unexplained."""

import logging
import os
import re
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tokview.core.errors import TokviewError
from tokview.core.phrases import printable_lines

#: A library may quote a whole damaged file.
_LONGEST_MESSAGE = 1_000
_STDERR = 2
_PANIC = re.compile(rb"\n?^thread '.*panicked at ", re.MULTILINE)

#: Held by the one thread that diverts stderr. Nobody waits for it: an interrupt may leak it.
_DIVERTING = threading.RLock()


def is_failure(error: BaseException) -> bool:
    """Tells an error or a Rust panic from an interrupt or an exit.

    A Rust panic is not an Exception, and its class cannot be imported.
    """
    return isinstance(error, Exception) or type(error).__name__ == "PanicException"


@contextmanager
def failing_as(kind: type[TokviewError], summary: str) -> Iterator[None]:
    """Turns what a library raises in the block into a refusal of this `kind`.

    Put it around a call into a library and nothing else, or it would hide a bug of ours.
    """
    try:
        yield
    except BaseException as error:
        if isinstance(error, TokviewError) or not is_failure(error):
            raise
        raise kind(f"{summary}: {to_one_line(error)}") from choose_cause(error)


def to_one_line(error: BaseException) -> str:
    """Gives a library's message without its line breaks, and cut to a readable length."""
    text = " ".join(str(error).split()) or type(error).__name__
    half = _LONGEST_MESSAGE // 2
    return text if len(text) <= _LONGEST_MESSAGE else f"{text[:half]}…{text[-half:]}"


def choose_cause(error: BaseException) -> BaseException | None:
    """Gives the error to chain, or None if its traceback would print escape codes."""
    link: BaseException | None = error
    seen = set()
    while link is not None and id(link) not in seen:
        if printable_lines(str(link)) != str(link):
            return None
        seen.add(id(link))
        link = link.__cause__ or link.__context__
    return error


@contextmanager
def silence_library() -> Iterator[None]:
    """Turns transformers' logging off in the block.

    Its warnings about our temporary folders are false, or name a path that is gone.
    """
    logger = logging.getLogger("transformers")
    level = logger.level
    try:
        logger.setLevel(logging.CRITICAL)
        yield
    finally:
        if level != logging.CRITICAL:  # Otherwise another thread is here too, and restores it.
            logger.setLevel(level)


@contextmanager
def hide_panics() -> Iterator[None]:
    """Keeps the text of a Rust panic off stderr.

    It holds all of stderr back until the block ends, so it suits only short work. A process has one
    stderr, so a block that starts during another thread's is covered only until that one ends.
    """
    if sys.__stderr__ is None or not _DIVERTING.acquire(blocking=False):
        yield
        return
    try:
        with _stderr_diverted():
            yield
    finally:
        _DIVERTING.release()


@contextmanager
def _stderr_diverted() -> Iterator[None]:
    """Collects stderr in a file, and then passes on what came before the first panic.

    The rest is dropped, because nothing marks where a panic's text ends.
    """
    with tempfile.TemporaryFile() as held, open(os.dup(_STDERR), "wb") as original:
        try:
            os.dup2(held.fileno(), _STDERR)
            yield
            os.dup2(original.fileno(), _STDERR)  # Also here, in case an interrupt hits the next.
        finally:
            os.dup2(original.fileno(), _STDERR)
            held.seek(0)
            original.write(_PANIC.split(held.read(), maxsplit=1)[0])
