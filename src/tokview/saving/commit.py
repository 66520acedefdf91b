"""Moves staged files into a folder so that no crash can leave half of a tokenizer that loads.

Files cannot be swapped together, and the folder may hold weights, so it cannot be swapped whole.
Instead tokenizer_config.json, which every load reads, is first replaced by a marker that is not
JSON, and last by the new config. Between the two, loading fails and `recover` rolls back.

A model's config guards its weights in the same way. The old weights also go before any new ones
come, so a loader that brings its own config finds a shard missing, and never a mix.

Only files are ever renamed, because cloud mounts cannot rename a folder.
"""

import filecmp
import json
import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from tokview.core.errors import SaveError
from tokview.core.file_names import ADAPTER_CONFIG, CONFIG_FILE, MODEL_CONFIG
from tokview.formats.weights_files import is_weights_file

WORK_FOLDER = ".tokview-save"
#: Its name in a save's own part of the work folder, beside the stage.
MARKER_FILE = "marker"
MARKER = (
    b"A tokview save into this folder was interrupted, so these files must not be loaded.\n"
    b"To get the previous tokenizer back:  import tokview; tokview.recover(<this folder>)\n"
)
_MODEL_GUARDS = (MODEL_CONFIG, ADAPTER_CONFIG)


def commit(stage: Path, folder: Path, written: Collection[str], removed: Collection[str]) -> None:
    """`stage` is inside the folder's work folder, so every move stays on one file system."""
    work = folder / WORK_FOLDER
    touched = sorted({Path(name).parts[0] for name in (*written, *removed)} - {CONFIG_FILE})
    _write_journal(folder, touched)
    for name in written:
        _keep_mode(folder / name, stage / name)
    _keep_mode(folder / CONFIG_FILE, stage.parent / MARKER_FILE)
    for path in (*work.rglob("*"), work):
        _flush(path)

    os.replace(stage.parent / MARKER_FILE, folder / CONFIG_FILE)
    _flush(folder)
    guards = _bar_model(folder, touched, stage.parent / MARKER_FILE)
    for name in touched:
        _unlink_from_shared_folder(folder / name)
    for name in filter(is_weights_file, touched):
        (folder / name).unlink(missing_ok=True)
    for name in (name for name in written if name not in (*guards, CONFIG_FILE)):
        (folder / name).parent.mkdir(exist_ok=True)
        os.replace(stage / name, folder / name)
    for name in (name for name in removed if name not in guards and not is_weights_file(name)):
        (folder / name).unlink()
    for name in touched:
        if _is_folder(folder / name):
            _flush(folder / name)
    _flush(folder)
    for name in sorted(guards, key=lambda name: name not in written):
        os.replace(stage / name, folder / name) if name in written else (folder / name).unlink()
    os.replace(stage / CONFIG_FILE, folder / CONFIG_FILE)
    _flush(folder)


def _bar_model(folder: Path, touched: list[str], scratch: Path) -> list[str]:
    """Puts the marker, which is in place of the tokenizer's config, in place of the model's too."""
    has_weights = any(map(is_weights_file, touched))
    guards = [name for name in _MODEL_GUARDS if has_weights and name in touched]
    for name in guards:
        if not _is_same_file(folder / CONFIG_FILE, folder / name):
            delete(scratch)
            duplicate(folder / CONFIG_FILE, scratch)
            os.replace(scratch, folder / name)
            _flush(folder)
    return guards


def _write_journal(folder: Path, touched: list[str]) -> None:
    work = folder / WORK_FOLDER
    (work / "old").mkdir()
    for name in (*touched, CONFIG_FILE):
        if os.path.lexists(folder / name):
            duplicate(folder / name, work / "old" / name)
    (work / "touched.json").write_text(json.dumps(touched), encoding="utf-8")


def _keep_mode(present: Path, staged: Path) -> None:
    if present.is_file() and not present.is_symlink():
        with suppress(OSError):  # Some mounts have no modes.
            shutil.copymode(present, staged)


def _unlink_from_shared_folder(path: Path) -> None:
    """A link to a folder becomes a copy of it, so that nothing is written where it points."""
    if path.is_symlink() and path.is_dir():
        shared = path.resolve()
        path.unlink()
        shutil.copytree(shared, path)


def is_interrupted(folder: Path) -> bool:
    with suppress(OSError), (folder / CONFIG_FILE).open("rb") as config:
        return config.read(len(MARKER)) == MARKER
    return False


def roll_back(folder: Path) -> bool:
    """Undoes an unfinished commit and drops its journal. Safe to interrupt and run again."""
    work, interrupted = folder / WORK_FOLDER, is_interrupted(folder)
    if interrupted:
        try:
            touched = json.loads((work / "touched.json").read_text(encoding="utf-8"))
        except ValueError as error:
            raise SaveError(
                f"Could not restore the interrupted save in {folder}: {error}"
            ) from None
        if any(Path(name).name != name or name in ("", "..") for name in touched):
            raise SaveError(f"{work} names files outside {folder}, so tokview did not write it.")
        new_weights = [
            name
            for name in filter(is_weights_file, touched)
            if not _is_same_file(work / "old" / name, folder / name)
        ]
        if new_weights:
            _bar_model(folder, touched, work / "restoring")
        for name in new_weights:
            delete(folder / name)
        for name in (*sorted(touched, key=lambda name: name in _MODEL_GUARDS), CONFIG_FILE):
            _restore(work / "old" / name, folder / name, work / "restoring")
        _flush(folder)
    delete(work / "old")
    return interrupted


def _restore(old: Path, target: Path, scratch: Path) -> None:
    """Leaves alone what the commit did not get to change: that may be the step that failed."""
    if _is_same_file(old, target):
        return
    if not os.path.lexists(old) or _is_folder(old) != _is_folder(target):
        delete(target)
    if _is_folder(old):
        target.mkdir(exist_ok=True)
        for name in {path.name for place in (old, target) for path in place.iterdir()}:
            _restore(old / name, target / name, scratch)
    elif os.path.lexists(old):
        delete(scratch)
        duplicate(old, scratch)
        try:
            os.replace(scratch, target)
        except PermissionError:
            # Windows, if a reader has opened it since. It is our own file, so it may be rewritten.
            shutil.copyfile(old, target)


def _is_same_file(one: Path, other: Path) -> bool:
    if one.is_symlink() or other.is_symlink():
        return one.is_symlink() and other.is_symlink() and one.readlink() == other.readlink()
    are_files = one.is_file() and other.is_file()
    return are_files and (one.samefile(other) or filecmp.cmp(one, other, shallow=False))


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def delete(path: Path) -> None:
    if _is_folder(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def duplicate(source: Path, target: Path) -> None:
    """A hard link where possible, since rolling back must also work on a full disk."""
    if source.is_symlink():
        target.symlink_to(os.readlink(source))
    elif source.is_dir():
        target.mkdir()
        for child in source.iterdir():
            duplicate(child, target / child.name)
    else:
        try:
            os.link(source, target)
        except OSError:
            shutil.copyfile(source, target)
            _keep_mode(source, target)


def _flush(path: Path) -> None:
    if path.is_symlink() or os.name == "nt":
        return
    handle = os.open(path, os.O_RDONLY)
    try:
        if path.is_file():
            os.fsync(handle)  # A full disk may show only here.
        else:
            with suppress(OSError):
                os.fsync(handle)
    finally:
        os.close(handle)
