"""Which files of a folder hold data, and which split each belongs to."""

import os
import re
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from tokview.core.errors import InputError
from tokview.core.files import read_json_or_empty
from tokview.core.phrases import quote, quote_all

_SPLITS = "train|training|validation|valid|val|dev|eval|test|testing"
SPLIT_NAME = re.compile(_SPLITS)
_SPLIT_WORD = re.compile(rf"(?<![a-z])(?:{_SPLITS})(?![a-z])")
#: As the hub names the files of any split.
_HUB_SHARD = re.compile(r"(\w+)-\d{5}-of-\d{5}\b.*")
#: What Spark, git and the hub keep beside the data.
_NOT_DATA = re.compile(
    r"[._].*|(?:readme|licen[cs]e|citation)(?:[_.-].*)?|dataset_infos?\.json", re.IGNORECASE
)


class FileSplits(NamedTuple):
    """Files of data, by split."""

    #: By the split's name, which is "" if there are no splits.
    files: dict[str, list[Path]]
    notes: list[str]


def list_folder(folder: Path) -> FileSplits:
    """Finds the data files of a folder, by split."""
    saved_splits = read_json_or_empty(folder / "dataset_dict.json").get("splits")
    if isinstance(saved_splits, list):
        return FileSplits({str(name): _list_files(folder / str(name)) for name in saved_splits}, [])
    return group_by_split(_list_files(folder), folder)


def _list_files(folder: Path) -> list[Path]:
    """Lists the data files in a folder and below it, in the order of their names."""

    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot read {quote(error.filename)}: {error.strerror}.")

    files: list[Path] = []
    seen: set[str] = set()
    for place, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        is_seen = os.path.realpath(place) in seen  # A link can lead back.
        seen.add(os.path.realpath(place))
        shards = [] if is_seen else _list_saved_shards(Path(place))
        if shards is None:
            folders[:] = sorted(name for name in folders if not _NOT_DATA.fullmatch(name))
            files += [Path(place, name) for name in names if not _NOT_DATA.fullmatch(name)]
        else:
            folders.clear()
            files += shards
    if not files:
        raise InputError(f"The folder {quote(str(folder))} holds no file of data.")
    if odd := [file for file in files if not file.is_file()]:
        raise InputError(f"{quote(str(odd[0]))} is missing, or is no ordinary file.")
    return sorted(files)


def _list_saved_shards(folder: Path) -> list[Path] | None:
    """Lists the files that `save_to_disk` wrote here, or gives None if it wrote none.

    Caches and older shards may lie beside them.
    """
    listed = read_json_or_empty(folder / "state.json").get("_data_files")
    if not (isinstance(listed, list) and all(isinstance(entry, dict) for entry in listed)):
        return None
    return [folder / Path(str(entry.get("filename"))).name for entry in listed]


def group_by_split(files: list[Path], folder: Path | None = None) -> FileSplits:
    """Groups files whose paths differ by a split's name, as imdb_train.csv and imdb_test.csv do."""
    groups: dict[str, list[Path]] = {}
    patterns: set[str] = set()
    strays: list[Path] = []
    for file in files:
        name, pattern = _find_split(file.relative_to(folder) if folder else Path(file.name))
        if name:
            groups.setdefault(name, []).append(file)
            patterns.add(pattern)
        else:
            strays.append(file)
    # A stray file of the same type is data too, and then the names are a coincidence.
    suffixes = {file.suffix for file in chain.from_iterable(groups.values())}
    if len(patterns) == 1 and not any(file.suffix in suffixes for file in strays):
        if not strays:
            return FileSplits(groups, [])
        if len(groups) > 1 or patterns == {"shard"}:
            left_out = quote_all([file.name for file in strays])
            return FileSplits(groups, [f"Left out, as part of no split: {left_out}."])
    notes = []
    if len(groups) > 1:
        mixed = quote_all([group[0].name for group in groups.values()])
        notes.append(f"{mixed} are read as one split.")
    return FileSplits({"": files}, notes)


def _find_split(path: Path) -> tuple[str | None, str]:
    """Finds the split that a path names, and a pattern that all files of one dataset share.

    The pattern is "folder", "shard", or the file's name without its split and its numbers.
    """
    for folder in path.parent.parts:
        name = folder.lower().removeprefix("split=")
        if SPLIT_NAME.fullmatch(name):
            return name, "folder"
    if shard := _HUB_SHARD.fullmatch(path.name):
        if shard[1] in ("data", "part"):
            return None, ""
        return shard[1], "shard"
    stem = path.name.lower().removesuffix(path.suffix.lower())
    found = _SPLIT_WORD.search(stem)
    pattern = re.sub(r"[\W\d_]", "", _SPLIT_WORD.sub("", stem))
    return (found[0] if found else None), pattern
