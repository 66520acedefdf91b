"""Progress bars, which `transformers.utils.logging.disable_progress_bar()` turns off too."""

from typing import Any

_QUIET_SECONDS = 2


def progress_bar(what: str, done: int, total: int | None, unit: str, *, is_shown: bool) -> Any:
    from transformers.utils.logging import tqdm

    options = {"delay": _QUIET_SECONDS, "leave": False, "disable": not is_shown}
    return tqdm(desc=what, initial=done, total=total, unit=f" {unit}", **options)
