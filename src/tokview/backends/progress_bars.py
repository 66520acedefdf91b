"""Progress bars, which `transformers.utils.logging.disable_progress_bar()` turns off too."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tokview.core.phrases import printable
from tokview.core.progress import Progress, check_progress

_QUIET_SECONDS = 2


class _Bars:
    """Shows a bar for the stage that is running."""

    def __init__(self) -> None:
        self._bar: Any = None
        self._stage = ""
        self._done = 0

    def show(self, stage: str, done: int, total: int | None) -> None:
        """Moves the bar on, or starts a new one if the stage is new or has begun again."""
        if self._bar is None or stage != self._stage or done < self._done:
            from transformers.utils.logging import tqdm

            self.close()
            options = {"delay": _QUIET_SECONDS, "leave": False, "unit": " "}
            self._bar = tqdm(desc=printable(stage), initial=done, total=total, **options)
        else:
            self._bar.update(done - self._done)
        self._stage = stage
        self._done = done

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


@contextmanager
def report_progress(progress: Progress | None) -> Iterator[Progress]:
    """Gives the caller's function, or else one that shows a bar for each stage."""
    check_progress(progress)
    bars = _Bars()
    try:
        yield progress or bars.show
    finally:
        bars.close()
