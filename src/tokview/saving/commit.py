"""Moves staged files into a folder so that no crash can leave half of a tokenizer that loads.

Files cannot be swapped together, and the folder may hold weights, so it cannot be swapped whole.
Instead tokenizer_config.json, which every load reads, is first replaced by a marker that is not
JSON, and last by the new config. Between the two, loading fails and `recovery` rolls back.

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

from tokview.core.file_names import ADAPTER_CONFIG, CONFIG_FILE, MODEL_CONFIG
from tokview.core.files import stamp_of
from tokview.formats.hf.weights_files import is_weights_file

WORK_FOLDER = ".tokview-save"
#: The journal, beside "old": the folder's entries that change, and a stamp of each new file.
TOUCHED_FILE, WRITTEN_FILE = "touched.json", "written.json"
#: Its name in a save's own part of the work folder, beside the stage.
MARKER_FILE = "marker"
MARKER = (
    b"A tokview save into this folder was interrupted, so these files must not be loaded.\n"
    b"To get the previous tokenizer back:  import tokview; tokview.recover(<this folder>)\n"
)
MODEL_GUARDS = (MODEL_CONFIG, ADAPTER_CONFIG)


def commit(stage: Path, folder: Path, written: Collection[str], removed: Collection[str]) -> None:
    """`stage` is inside the folder's work folder, so every move stays on one file system."""
    work = folder / WORK_FOLDER
    touched = sorted({Path(name).parts[0] for name in (*written, *removed)} - {CONFIG_FILE})
    _write_journal(folder, touched, {n: stamp_of(stage / n) for n in (*written, CONFIG_FILE)})
    for name in written:
        _keep_mode(folder / name, stage / name)
    _keep_mode(folder / CONFIG_FILE, stage.parent / MARKER_FILE)
    for path in (*work.rglob("*"), work):
        flush(path)

    os.replace(stage.parent / MARKER_FILE, folder / CONFIG_FILE)
    flush(folder)
    guards = bar_model(folder, touched, stage.parent / MARKER_FILE)
    for name in touched:
        _unlink_from_shared_folder(folder / name)
    for name in filter(is_weights_file, (*written, *removed)):
        (folder / name).unlink(missing_ok=True)
    for name in (name for name in written if name not in (*guards, CONFIG_FILE)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        os.replace(stage / name, folder / name)
    for name in (name for name in removed if name not in guards and not is_weights_file(name)):
        (folder / name).unlink()
    for name in touched:
        if is_folder(folder / name):
            flush(folder / name)
    flush(folder)
    for name in sorted(guards, key=lambda name: name not in written):
        os.replace(stage / name, folder / name) if name in written else (folder / name).unlink()
    os.replace(stage / CONFIG_FILE, folder / CONFIG_FILE)
    flush(folder)


def bar_model(folder: Path, touched: list[str], scratch: Path) -> list[str]:
    """Puts a marker in place of the model's config if its weights change. Returns its names."""
    has_weights = any(map(is_weights_file, touched))
    guards = [name for name in MODEL_GUARDS if has_weights and name in touched]
    for name in guards:
        if not is_marker(folder / name):
            put_marker(folder / name, scratch)
            flush(folder)
    return guards


def put_marker(path: Path, scratch: Path) -> None:
    """Each is a file of its own, because a later `save_pretrained` writes into it."""
    delete(scratch)
    scratch.write_bytes(MARKER)
    flush(scratch)
    os.replace(scratch, path)


def is_marker(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(MARKER)) == MARKER
    return False


def _write_journal(folder: Path, touched: list[str], stamps: dict[str, list[int]]) -> None:
    work = folder / WORK_FOLDER
    (work / "old").mkdir()
    for name in (*touched, CONFIG_FILE):
        if os.path.lexists(folder / name):
            duplicate(folder / name, work / "old" / name)
    (work / WRITTEN_FILE).write_text(json.dumps(stamps), encoding="utf-8")
    (work / TOUCHED_FILE).write_text(json.dumps(touched), encoding="utf-8")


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


def is_same_file(one: Path, other: Path) -> bool:
    if one.is_symlink() or other.is_symlink():
        return one.is_symlink() and other.is_symlink() and one.readlink() == other.readlink()
    are_files = one.is_file() and other.is_file()
    return are_files and (one.samefile(other) or filecmp.cmp(one, other, shallow=False))


def is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def delete(path: Path) -> None:
    if is_folder(path):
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


def flush(path: Path) -> None:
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
