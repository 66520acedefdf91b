"""Which files a path, a list of paths or a folder stands for."""

import os
import re
from pathlib import Path
from typing import Any

from tokview.core.errors import InputError
from tokview.core.phrases import quote

_SPLITS = "train|training|validation|valid|val|dev|eval|test|testing"
SPLIT_NAME = re.compile(_SPLITS)
_SPLIT_IN_PATH = re.compile(rf"(?<![a-z])(?:{_SPLITS})(?![a-z])")
#: What Spark, git and the datasets library keep beside the data.
_NOT_DATA = re.compile(
    r"[._].*|(?:readme|licen[cs]e)(?:\.\w+)?|(?:dataset_infos?|dataset_dict|state)\.json"
    r"|cache-.*\.arrow",
    re.IGNORECASE,
)
#: It ends in a suffix, or starts with a folder.
_PATH_LIKE = re.compile(r".*\.\w+|[^\s/\\]*[/\\].*")
#: With spaces only after a folder, since a sentence may end in a file's name.
_DATA_FILE = re.compile(
    r"(?:[^\s/\\]*[/\\].*|\S+)\.(?:txt|csv|tsv|jsonl?|ndjson|parquet|arrow|gz|bz2|xz|zst)",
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


def list_files(given: Any) -> list[Path]:
    """The file, or those in the folder and below it, in the order of their names."""
    path = Path(os.path.expanduser(given))
    if os.path.isfile(path):
        return [path]
    if not (given and os.path.isdir(path)):
        raise InputError(
            f"{quote(str(given))} is not a file or a folder. Data in a string is read as a path."
        )

    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot read {quote(error.filename)}: {error.strerror}.")

    files: list[Path] = []
    for folder, folders, names in os.walk(path, onerror=refuse):
        folders[:] = [name for name in folders if not _NOT_DATA.fullmatch(name)]
        files += [Path(folder, name) for name in names if not _NOT_DATA.fullmatch(name)]
    if not files:
        raise InputError(f"The folder {quote(str(given))} holds no file of data.")
    if odd := [file for file in files if not file.is_file()]:
        raise InputError(f"{quote(str(odd[0]))} is a broken link, or no ordinary file.")
    return sorted(files)


def group_by_split(given: Any, files: list[Path]) -> dict[str, list[Path]]:
    """A folder has splits if the path of each of its files names one, as in train-00000.parquet."""
    folder = Path(os.path.expanduser(given))
    groups: dict[str, list[Path]] = {}
    for file in files:
        found = _SPLIT_IN_PATH.search(file.relative_to(folder).as_posix().lower())
        if not found:
            return {"": files}
        groups.setdefault(found[0], []).append(file)
    return groups
