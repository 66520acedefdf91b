"""Checks the folder that a save goes to, and restores one in which a save was interrupted."""

import os
from pathlib import Path
from typing import Any

from tokview.core.errors import InputError, SaveError
from tokview.core.phrases import quote
from tokview.formats.hf.origin import is_hub_cache
from tokview.saving.commit import WORK_FOLDER
from tokview.saving.recovery import is_interrupted, warn_user
from tokview.saving.turns import LOCK_FILE, restore

PathLike = str | os.PathLike[str]


def resolve_folder(path: Any) -> Path:
    """Gives the absolute folder, which need not exist yet. Refuses one that cannot take a save."""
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


def recover(path: str | os.PathLike[str]) -> bool:
    """Restores what a folder held before a save into it was killed.

    Opening the folder with `Workbench`, or saving into it, does this too. A tokenizer or a model
    that was saved there since stays, and its old files are moved aside.

    Args:
        path: The folder.

    Returns:
        Whether anything had to be restored.

    Raises:
        SaveError: The files that the save left cannot be read or moved.

    Example:
        >>> recover("my-tokenizer")
        False
    """
    if not isinstance(path, str | os.PathLike):
        raise SaveError(f"Name the folder to restore; got {quote(path)}.")
    folder = Path(path).expanduser()
    has_remains = any(os.path.lexists(folder / name) for name in (WORK_FOLDER, LOCK_FILE))
    if not (is_interrupted(folder) or has_remains):
        return False
    try:
        return restore(folder)
    except (OSError, ValueError) as error:
        raise SaveError(f"Could not restore the interrupted save in {folder}: {error}") from error


def recover_before_opening(path: Path, *, is_allowed: bool) -> None:
    """Restores a folder that is about to be opened, or refuses it, if a save was interrupted."""
    folder = path.parent if path.suffix == ".json" else path
    if not is_interrupted(folder):
        return
    if not is_allowed:
        raise InputError(
            f"A save into {folder} was interrupted, or is still running. tokview.recover, or "
            "`tokview check --fix`, restores what was there."
        )
    if recover(folder):
        warn_user(f"A save into {folder} was interrupted; it is now restored.")
