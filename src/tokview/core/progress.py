"""How every long call tells its caller how far it is."""

import inspect
from collections.abc import Callable
from typing import Any

from tokview.core.errors import InputError
from tokview.core.phrases import quote

#: Takes the stage in words, how much of it is done, and the total if that is known.
Progress = Callable[[str, int, int | None], object]


def report_nothing(_stage: str, _done: int, _total: int | None) -> None:
    """Stands in for the function of a caller who wants no progress."""


def check_progress(progress: Any) -> None:
    """Refuses a `progress` argument that would fail once the work has begun."""
    if progress is None:
        return
    try:
        inspect.signature(progress).bind("stage", 0, None)
    except ValueError:
        pass  # A built-in such as `print` may have no signature.
    except TypeError:
        raise InputError(
            f"progress takes a function of (stage, done, total); got {quote(progress)}."
        ) from None
