"""Opens whatever `scan` and the corpus calls take, and picks its split."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from numbers import Real
from typing import Any, NamedTuple

from tokview.core.decoding import check_encoding
from tokview.core.errors import InputError
from tokview.core.phrases import count, printable, quote
from tokview.data.columns import Columns, as_column_list
from tokview.data.data_file import DataFile
from tokview.data.folders import SPLIT_NAME
from tokview.data.holders import DataObject, WantedColumns
from tokview.data.paths import find_files, is_path, is_path_list
from tokview.data.rows import Rows, StreamedRows, get_class_names
from tokview.model.live.collators import get_datasets

#: One of the files of a split, or the object that holds it.
Shard = DataFile | DataObject
#: Each of a thousand files may have the same note.
_MOST_NOTES = 3


class ReadOptions(NamedTuple):
    """What the user said about how to read the data."""

    columns: Columns = None
    split: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class OpenedData:
    """The splits of some data, of which one has been chosen."""

    #: That of the file or the folder. None for an object.
    name: str | None
    #: Data without splits has one, named "".
    split: str
    #: The files of each split, or the object that holds it.
    splits: dict[str, list[Shard]]
    _folder_notes: list[str]

    @property
    def split_notes(self) -> list[str]:
        """Says which split is read, if there are several."""
        return [f"Only the split {quote(self.split)} was read."] if len(self.splits) > 1 else []

    @property
    def shards(self) -> list[Shard]:
        """The files of the chosen split, or the object that holds it."""
        return self.splits[self.split]

    @property
    def is_arrow(self) -> bool:
        """Whether the rows come out of an Arrow table, which gives all of them the same fields."""
        return self.shards[0].is_arrow

    @property
    def notes(self) -> list[str]:
        """What was skipped or assumed. They are complete once the rows have been read."""
        file_notes = []
        for shard in self.shards:
            if isinstance(shard, DataFile):
                file_notes += shard.notes
        return self._folder_notes + file_notes[:_MOST_NOTES]

    def rows(self, wanted: WantedColumns = None) -> Rows:
        """Gives the rows of the chosen split."""
        return _join_rows(self.shards, wanted)

    def count_rows(self) -> dict[str, int | None]:
        """Counts the rows of each split. Gives None for files and streams, which are not read."""
        return {name: _join_rows(shards, None).length for name, shards in self.splits.items()}


def _join_rows(shards: list[Shard], wanted: WantedColumns) -> Rows:
    if len(shards) == 1:
        return shards[0].rows(wanted)
    each = [shard.rows(wanted) for shard in shards]
    noun = count(len(shards), "file")
    return StreamedRows(lambda: chain.from_iterable(rows.iterate() for rows in each), noun=noun)


def is_trainer(data: Any) -> bool:
    """Tells whether data is a transformers `Trainer`, without importing that."""
    return "Trainer" in get_class_names(data) and hasattr(data, "get_train_dataloader")


def is_loader(data: Any) -> bool:
    """Tells whether data is a torch `DataLoader`, or works as one."""
    return hasattr(data, "collate_fn") and hasattr(data, "dataset")


def open_data(data: Any, options: ReadOptions) -> OpenedData:
    """Finds the files and the splits, and reads no row yet."""
    check_encoding(options.encoding)
    notes: list[str] = []
    if is_path(data) or is_path_list(data):
        paths = [data] if is_path(data) else data
        files, notes = find_files(paths, by_names=options.split is not None)
        splits = {name: _open_files(group, options) for name, group in files.items()}
    else:
        splits = {name: _open_shards(part, options) for name, part in _find_splits(data).items()}
    split = choose_split(splits, options.split)
    return OpenedData(_find_name(data, splits[split]), split, splits, notes)


def _find_name(data: Any, shards: list[Shard]) -> str | None:
    if is_path(data):
        return printable(os.path.basename(os.path.abspath(os.path.expanduser(data))))
    if not isinstance(shards[0], DataFile):
        return None
    return shards[0].name if len(shards) == 1 else count(len(shards), "file")


def _find_splits(data: Any) -> dict[str, Any]:
    """Gives the data of each split by its name, which is "" if the object has no splits."""
    if is_trainer(data):
        return get_datasets(data)
    if is_loader(data):
        return {"": data.dataset}
    if _is_mapping_of_splits(data):
        return {str(name): split for name, split in data.items()}
    return {"": data}


def _is_mapping_of_splits(data: Any) -> bool:
    if not isinstance(data, Mapping) or not data:
        return False
    if get_class_names(data) & {"DatasetDict", "IterableDatasetDict"}:
        return True
    has_split_names = "train" in data or all(SPLIT_NAME.fullmatch(str(name)) for name in data)
    # "train" may also be a word in a mapping of word to count.
    return has_split_names and not any(isinstance(value, Real) for value in data.values())


def _open_shards(data: Any, options: ReadOptions) -> list[Shard]:
    if hasattr(data, "readinto"):
        return _open_files([data], options)
    if is_path(data) or is_path_list(data):
        files, _ = find_files([data] if is_path(data) else data, by_names=False)
        return _open_files(files[choose_split(files, None)], options)
    return [DataObject(data)]


def _open_files(files: Sequence[Any], options: ReadOptions) -> list[Shard]:
    asked = as_column_list(options.columns)
    return [DataFile(file, options.encoding, asked) for file in files]


def choose_split(names: Collection[str], asked: str | None) -> str:
    """Gives the split that was asked for, or else the one to train on, or else the first."""
    if not names:
        raise InputError("The trainer has no dataset.")
    if asked is None:
        if "train" in names:
            return "train"
        training = [name for name in names if "train" in name]
        return (training or list(names))[0]
    if asked not in list(names):
        there_are = "the data has none" if list(names) == [""] else f"there are {list(names)}"
        raise InputError(f"There is no split {quote(asked)}; {there_are}.")
    return asked
