"""Keeps what the libraries raise and log from reaching the user unexplained."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from tokview.core.errors import TokviewError


def is_failure(error: BaseException) -> bool:
    """A Rust panic is not an Exception, and its class cannot be imported."""
    return isinstance(error, Exception) or type(error).__name__ == "PanicException"


@contextmanager
def failing_as(kind: type[TokviewError], summary: str) -> Iterator[None]:
    """Goes around a call into a library and nothing else, or it would hide a bug of ours."""
    try:
        yield
    except BaseException as error:
        if isinstance(error, TokviewError) or not is_failure(error):
            raise
        raise kind(f"{summary}: {str(error).strip() or type(error).__name__}") from error


@contextmanager
def library_silenced() -> Iterator[None]:
    """Its warnings about our temporary folders are false, or name a path that is gone."""
    logger = logging.getLogger("transformers")
    level = logger.level
    try:
        logger.setLevel(logging.CRITICAL)
        yield
    finally:
        if level != logging.CRITICAL:  # Otherwise another thread is here too, and restores it.
            logger.setLevel(level)
