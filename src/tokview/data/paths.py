"""Tells paths from texts, and finds the files that paths stand for."""

import os
import re
from collections.abc import Sequence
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


def lists_paths(data: Any) -> bool:
    """Also with a mistyped path among them, which must be refused and not read as a text."""
    if not isinstance(data, list | tuple) or not data or not all(map(_may_be_path, data)):
        return False
    return any(map(_is_surely_path, data)) or all(map(_DATA_FILE.fullmatch, data))


def _may_be_path(item: Any) -> bool:
    return (isinstance(item, str) and bool(_PATH_LIKE.fullmatch(item))) or _is_surely_path(item)


def _is_surely_path(item: Any) -> bool:
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    is_in_a_folder = os.sep in item and item.strip("./~")
    has_sign = os.path.splitext(item)[1] or is_in_a_folder
    return bool(has_sign) and os.path.exists(os.path.expanduser(item))


def find_files(paths: Sequence[Any], *, by_names: bool) -> FileSplits:
    """Folders keep their splits. With `by_names`, the names of files tell theirs too."""
    each = [_find_at(path) for path in paths]
    notes = [note for one in each for note in one.notes]
    if all("" in one.files for one in each):
        files = [file for one in each for file in one.files[""]]
        return group_by_split(files) if by_names else FileSplits({"": files}, notes)
    # What has no splits belongs to each.
    names = dict.fromkeys(name for one in each for name in one.files if name)
    splits = {
        name: [file for one in each for file in one.files.get(name, one.files.get("", []))]
        for name in names
    }
    return FileSplits(splits, notes)


def _find_at(given: Any) -> FileSplits:
    path = Path(os.path.expanduser(given))
    if os.path.isfile(path):
        return FileSplits({"": [path]}, [])
    if not (given and os.path.isdir(path)):
        raise InputError(
            f"{quote(str(given))} is not a file or a folder. Data in a string is read as a path."
        )
    return list_folder(path)
