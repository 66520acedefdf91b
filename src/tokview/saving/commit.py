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
from tokview.core.files import read_stamp
from tokview.formats.hf.weights_files import find_weights_files, is_weights_file

WORK_FOLDER = ".tokview-save"
#: The journal has four parts. This one holds all that will change, as it was.
OLD_FOLDER = "old"
#: The names of the folder's entries that change.
TOUCHED_FILE = "touched.json"
#: The size and time of each new file.
WRITTEN_FILE = "written.json"
#: The weights files that stay as they are, beside shards that change.
KEPT_FILE = "kept.json"
#: Where the marker waits, beside the stage in a save's own part of the work folder.
MARKER_FILE = "marker"
MARKER = (
    b"A tokview save into this folder was interrupted, so these files must not be loaded.\n"
    b"To get the previous tokenizer back:  import tokview; tokview.recover(<this folder>)\n"
)
#: The configs without which a model does not load.
MODEL_GUARDS = (MODEL_CONFIG, ADAPTER_CONFIG)


def commit(stage: Path, folder: Path, written: Collection[str], removed: Collection[str]) -> None:
    """Moves the `written` files from the stage into the folder, and deletes the `removed` ones.

    The stage is inside the folder's work folder, so every move stays on one file system.
    """
    work = folder / WORK_FOLDER
    marker = stage.parent / MARKER_FILE

    # Write the journal. Nothing in the folder changes yet.
    touched = sorted({Path(name).parts[0] for name in (*written, *removed)} - {CONFIG_FILE})
    stamps = {name: read_stamp(stage / name) for name in (*written, CONFIG_FILE)}
    kept = sorted(set(find_weights_files(folder)).difference(written, removed))
    _write_journal(folder, touched, stamps, kept)
    for name in written:
        _keep_mode(folder / name, stage / name)
    _keep_mode(folder / CONFIG_FILE, marker)
    for path in (*work.rglob("*"), work):
        flush(path)

    # Keep the tokenizer and the model from loading.
    os.replace(marker, folder / CONFIG_FILE)
    flush(folder)
    guards = bar_model(folder, touched, marker)

    # Swap all files but the configs that markers stand in for. Old weights go first.
    for name in touched:
        _unlink_from_shared_folder(folder / name)
    for name in (*written, *removed):
        if is_weights_file(name):
            (folder / name).unlink(missing_ok=True)
    for name in written:
        if name not in guards and name != CONFIG_FILE:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            os.replace(stage / name, folder / name)
    for name in removed:
        if name not in guards and not is_weights_file(name):
            (folder / name).unlink()
    for name in touched:
        if is_folder(folder / name):
            flush(folder / name)
    flush(folder)

    # Let the model load again, and last the tokenizer.
    for name in guards:
        if name in written:
            os.replace(stage / name, folder / name)
    for name in guards:
        if name not in written:
            (folder / name).unlink()
    os.replace(stage / CONFIG_FILE, folder / CONFIG_FILE)
    flush(folder)


def bar_model(folder: Path, touched: list[str], scratch: Path) -> list[str]:
    """Puts a marker in place of the model's config if its weights change. Returns its names."""
    if not any(map(is_weights_file, touched)):
        return []
    guards = [name for name in MODEL_GUARDS if name in touched]
    for name in guards:
        if not is_marker(folder / name):
            put_marker(folder / name, scratch)
            flush(folder)
    return guards


def put_marker(path: Path, scratch: Path) -> None:
    """Replaces a file by a marker, which is first written at `scratch`.

    Markers are never linked to one another, because a later `save_pretrained` writes into them.
    """
    delete(scratch)
    scratch.write_bytes(MARKER)
    flush(scratch)
    os.replace(scratch, path)


def is_marker(path: Path) -> bool:
    """Tells whether a file is the marker of a commit that has not finished."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(MARKER)) == MARKER
    return False


def _write_journal(
    folder: Path, touched: list[str], stamps: dict[str, list[int]], kept: list[str]
) -> None:
    work = folder / WORK_FOLDER
    (work / OLD_FOLDER).mkdir()
    for name in (*touched, CONFIG_FILE):
        if os.path.lexists(folder / name):
            duplicate(folder / name, work / OLD_FOLDER / name)
    (work / WRITTEN_FILE).write_text(json.dumps(stamps), encoding="utf-8")
    (work / KEPT_FILE).write_text(json.dumps({"weights": kept}), encoding="utf-8")
    (work / TOUCHED_FILE).write_text(json.dumps(touched), encoding="utf-8")


def _keep_mode(present: Path, staged: Path) -> None:
    """Gives a staged file the permissions of the one that it replaces."""
    if present.is_file() and not present.is_symlink():
        with suppress(OSError):  # Some mounts have no modes.
            shutil.copymode(present, staged)


def _unlink_from_shared_folder(path: Path) -> None:
    """Turns a link to a folder into a copy of it, so that nothing is written where it points."""
    if path.is_symlink() and path.is_dir():
        shared = path.resolve()
        path.unlink()
        shutil.copytree(shared, path)


def is_same_file(first: Path, second: Path) -> bool:
    """Tells whether two files have the same bytes, or two links the same target."""
    if first.is_symlink() and second.is_symlink():
        return first.readlink() == second.readlink()
    if first.is_symlink() or second.is_symlink():
        return False
    if not (first.is_file() and second.is_file()):
        return False
    return first.samefile(second) or filecmp.cmp(first, second, shallow=False)


def is_folder(path: Path) -> bool:
    """Tells whether a path is a folder itself, and not a link to one."""
    return path.is_dir() and not path.is_symlink()


def delete(path: Path) -> None:
    """Deletes a file, a link or a whole folder, if it is there."""
    if is_folder(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def duplicate(original: Path, target: Path) -> None:
    """Copies a file, a link or a folder, with hard links where that is possible.

    Those take no space, and rolling back must also work on a full disk.
    """
    if original.is_symlink():
        target.symlink_to(os.readlink(original))
    elif original.is_dir():
        target.mkdir()
        for child in original.iterdir():
            duplicate(child, target / child.name)
    else:
        try:
            os.link(original, target)
        except OSError:
            shutil.copyfile(original, target)
            _keep_mode(original, target)


def flush(path: Path) -> None:
    """Has a file, or the list of a folder's entries, written through to the disk."""
    if path.is_symlink() or os.name == "nt":
        return
    handle = os.open(path, os.O_RDONLY)
    try:
        if path.is_file():
            os.fsync(handle)  # A full disk may show only here.
        else:
            with suppress(OSError):  # Some mounts cannot sync a folder.
                os.fsync(handle)
    finally:
        os.close(handle)
