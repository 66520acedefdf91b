"""The folder that a save goes to."""

import os
from pathlib import Path
from typing import Any

from tokview.errors import SaveError
from tokview.hf.export import TOKENIZER_FILES
from tokview.hf.source import is_hub_cache
from tokview.phrases import quote
from tokview.saving.commit import WORK_FOLDER, exclusive, is_interrupted, roll_back


def resolve_folder(path: Any) -> Path:
    """The absolute folder, or a refusal. It need not exist yet."""
    if not isinstance(path, str | os.PathLike) or not str(path).strip():
        raise SaveError("Name the folder to save into.")
    try:
        folder = Path(path).expanduser().resolve()
        nearest = next(place for place in (folder, *folder.parents) if place.exists())
    except (OSError, ValueError, RuntimeError) as error:
        raise SaveError(f"{quote(str(path))} cannot be used as a folder: {error}.") from None
    if not nearest.is_dir():
        raise SaveError(f"{nearest} is a file. A tokenizer is saved into a folder.")
    if is_hub_cache(folder):
        raise SaveError(
            f"{folder} is in the Hugging Face cache, which every program on this machine takes "
            "for the published model. Save into a folder of your own."
        )
    return folder


def present_tokenizer_files(folder: Path) -> list[str]:
    """What a save would replace or remove."""
    return [name for name in TOKENIZER_FILES if os.path.lexists(folder / name)]


def recover(path: str | os.PathLike[str]) -> bool:
    """Restores the tokenizer that a folder held before a save into it was killed.

    Returns whether anything had to be restored.
    """
    folder = Path(path).expanduser()
    if not (is_interrupted(folder) or os.path.lexists(folder / WORK_FOLDER)):
        return False
    try:
        with exclusive(folder):
            return roll_back(folder)
    except (OSError, ValueError) as error:
        raise SaveError(f"Could not restore the interrupted save in {folder}: {error}") from error
