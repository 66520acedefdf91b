"""Tells paths from texts, and finds the files that paths stand for."""

import os
import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from tokview.core.errors import InputError
from tokview.core.phrases import quote
from tokview.data.folders import FileSplits, group_by_split, list_folder

#: It ends in a suffix, or starts with a folder.
_PATH_LIKE = re.compile(r".*\.\w+|[^\s/\\]*[/\\].*")
#: With spaces only after a folder, since a sentence may end in a file's name.
_DATA_FILE = re.compile(
    r"(?:[^\s/\\]*[/\\].*|\S+)\.(?:txt|md|csv|tsv|jsonl?|ndjson|parquet|arrow|gz|bz2|xz|zst)"
    r"|(?:~|\.\.?)?/[^\s/]+/\S+",
    re.IGNORECASE,
)


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def is_path_list(data: Any) -> bool:
    """Tells whether a list holds paths, and not texts.

    A list with a mistyped path counts too, since that must be refused and not read as a text.
    """
    if not isinstance(data, list | tuple) or not data or not all(map(_may_be_path, data)):
        return False
    return any(map(_is_surely_path, data)) or all(map(_DATA_FILE.fullmatch, data))


def _may_be_path(item: Any) -> bool:
    if isinstance(item, str) and _PATH_LIKE.fullmatch(item):
        return True
    return _is_surely_path(item)


def _is_surely_path(item: Any) -> bool:
    """Tells whether an item is a path object, or a string that looks like a path and exists."""
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    has_folder = os.sep in item and item.strip("./~") != ""
    has_suffix = os.path.splitext(item)[1] != ""
    return (has_suffix or has_folder) and os.path.exists(os.path.expanduser(item))


def find_files(paths: Sequence[Any], *, by_names: bool) -> FileSplits:
    """Finds the files of each split at these paths.

    Folders keep their splits. With `by_names`, the names of files tell theirs too.
    """
    found = [_find_at(path) for path in paths]
    notes = list(chain.from_iterable(place.notes for place in found))
    if all("" in place.files for place in found):
        files = _gather_split(found, "")
        return group_by_split(files) if by_names else FileSplits({"": files}, notes)
    names = dict.fromkeys(chain.from_iterable(place.files for place in found))
    return FileSplits({name: _gather_split(found, name) for name in names if name}, notes)


def _gather_split(found: Sequence[FileSplits], name: str) -> list[Path]:
    """Gathers the files of one split. What has no splits belongs to each."""
    files = []
    for place in found:
        files += place.files.get(name, place.files.get("", []))
    return files


def _find_at(given: Any) -> FileSplits:
    path = Path(os.path.expanduser(given))
    if os.path.isfile(path):
        return FileSplits({"": [path]}, [])
    if not (given and os.path.isdir(path)):
        raise InputError(
            f"{quote(str(given))} is not a file or a folder. Data in a string is read as a path."
        )
    return list_folder(path)
