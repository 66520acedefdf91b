"""Progress bars, which `transformers.utils.logging.disable_progress_bar()` turns off too."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tokview.core.phrases import printable

#: Takes what is being done, how much is done, and of how much if that is known.
Progress = Callable[[str, int, int | None], None]
_QUIET_SECONDS = 2


def progress_bar(what: str, done: int, total: int | None, unit: str, *, is_shown: bool) -> Any:
    from transformers.utils.logging import tqdm

    options = {"delay": _QUIET_SECONDS, "leave": False, "disable": not is_shown}
    return tqdm(desc=printable(what), initial=done, total=total, unit=f" {unit}", **options)


@contextmanager
def reporting(progress: Progress | None) -> Iterator[Progress]:
    """The caller's function, or else one that shows a bar for each stage."""
    bars: dict[str, Any] = {}
    shown = 0

    def close() -> None:
        while bars:
            bars.popitem()[1].close()

    def show(stage: str, done: int, total: int | None) -> None:
        nonlocal shown
        if stage not in bars or done < shown:
            close()
            bars[stage], shown = progress_bar(stage, 0, total, "", is_shown=True), 0
        bars[stage].update(done - shown)
        shown = done

    try:
        yield progress or show
    finally:
        close()
