"""Moves staged files into a folder so that no crash can leave half of a tokenizer that loads.

Files cannot be swapped together, and the folder may hold weights, so it cannot be swapped whole.
Instead tokenizer_config.json, which every load reads, is first replaced by a marker that is not
JSON, and last by the new config. Between the two, loading fails and `recover` rolls back.
"""

import json
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tokview.errors import SaveError
from tokview.hf.source import CONFIG_FILE

WORK_FOLDER = ".tokview-save"
_MARKER = (
    b"A tokview save into this folder was interrupted, so these files must not be loaded.\n"
    b"To get the previous tokenizer back:  import tokview; tokview.recover(<this folder>)\n"
)


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Keeps another process from saving here, or from 'recovering' a save that is under way."""
    try:
        import fcntl
    except ImportError:
        yield
        return
    handle = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems have no locks.
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise SaveError(f"Another process is saving into {folder} right now.") from None
        yield
    finally:
        os.close(handle)


def commit(stage: Path, folder: Path, stale: Collection[str]) -> None:
    """`stage` is inside the folder's work folder, so every move stays on one file system."""
    work = folder / WORK_FOLDER
    written = sorted(path.name for path in stage.iterdir())
    touched = [name for name in (*written, *stale) if name != CONFIG_FILE]
    (work / "old").mkdir()
    for name in (*touched, CONFIG_FILE):
        if os.path.lexists(folder / name):
            _duplicate(folder / name, work / "old" / name)
    (work / "touched.json").write_text(json.dumps(touched), encoding="utf-8")
    (work / "marker").write_bytes(_MARKER)
    for path in (*work.rglob("*"), work):
        _flush(path)

    os.replace(work / "marker", folder / CONFIG_FILE)
    _flush(folder)
    for name in touched:
        _put(stage / name, folder / name)
    _flush(folder)
    os.replace(stage / CONFIG_FILE, folder / CONFIG_FILE)
    _flush(folder)


def is_interrupted(folder: Path) -> bool:
    with suppress(OSError), (folder / CONFIG_FILE).open("rb") as config:
        return config.read(len(_MARKER)) == _MARKER
    return False


def roll_back(folder: Path) -> bool:
    """Undoes an unfinished commit and clears the work folder. Safe to interrupt and run again."""
    work, interrupted = folder / WORK_FOLDER, is_interrupted(folder)
    if interrupted:
        touched = json.loads((work / "touched.json").read_text(encoding="utf-8"))
        if any(Path(name).name != name or name == ".." for name in touched):
            raise SaveError(f"{work} names files outside {folder}, so tokview did not write it.")
        for name in (*touched, CONFIG_FILE):
            _delete(work / "restoring")
            if os.path.lexists(work / "old" / name):
                _duplicate(work / "old" / name, work / "restoring")
            _put(work / "restoring", folder / name)
        _flush(folder)
    _delete(work)
    return interrupted


def _put(source: Path, target: Path) -> None:
    """Replaces a link itself, never what it points to. A missing source removes the target."""
    if not os.path.lexists(source) or _is_folder(source) or _is_folder(target):
        _delete(target)
    if os.path.lexists(source):
        os.replace(source, target)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _delete(path: Path) -> None:
    if _is_folder(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def _duplicate(source: Path, target: Path) -> None:
    """A hard link where possible, since rolling back must also work on a full disk."""
    if source.is_symlink():
        target.symlink_to(os.readlink(source))
    elif source.is_dir():
        target.mkdir()
        for child in source.iterdir():
            _duplicate(child, target / child.name)
    else:
        try:
            os.link(source, target)
        except OSError:
            shutil.copy2(source, target)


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
