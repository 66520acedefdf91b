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
from tokview.data.holders import Holder, Wanted
from tokview.data.paths import find_files, is_path, lists_paths
from tokview.data.rows import Rows, StreamedRows, class_names
from tokview.model.live.collators import datasets_of

Piece = DataFile | Holder
#: Each of a thousand files may have the same one.
_MOST_NOTES = 3


class ReadOptions(NamedTuple):
    columns: Columns = None
    split: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Data:
    #: That of the file or the folder. None for an object.
    name: str | None
    #: Data without splits has one, named "".
    split: str
    #: The files of each split, or the object that holds it.
    splits: dict[str, list[Piece]]
    _folder_notes: list[str]

    @property
    def split_notes(self) -> list[str]:
        return [f"Only the split {quote(self.split)} was read."] if len(self.splits) > 1 else []

    @property
    def pieces(self) -> list[Piece]:
        return self.splits[self.split]

    @property
    def notes(self) -> list[str]:
        """They are complete once the rows have been read."""
        files = (piece for piece in self.pieces if isinstance(piece, DataFile))
        return self._folder_notes + [note for file in files for note in file.notes][:_MOST_NOTES]

    def rows(self, wanted: Wanted = None) -> Rows:
        return _join_rows(self.pieces, wanted)

    def count_rows(self) -> dict[str, int | None]:
        """For each split. None for files and streams, which would have to be read for that."""
        return {name: _join_rows(own, None).length for name, own in self.splits.items()}


def _join_rows(pieces: list[Piece], wanted: Wanted) -> Rows:
    if len(pieces) == 1:
        return pieces[0].rows(wanted)
    each = [piece.rows(wanted) for piece in pieces]
    noun = count(len(pieces), "file")
    return StreamedRows(lambda: chain.from_iterable(rows.rows() for rows in each), noun=noun)


def is_trainer(data: Any) -> bool:
    return "Trainer" in class_names(data) and hasattr(data, "get_train_dataloader")


def is_loader(data: Any) -> bool:
    return hasattr(data, "collate_fn") and hasattr(data, "dataset")


def open_data(data: Any, options: ReadOptions) -> Data:
    """Finds the files and the splits, and reads no row yet."""
    check_encoding(options.encoding)
    notes: list[str] = []
    if is_path(data) or lists_paths(data):
        paths = [data] if is_path(data) else data
        files, notes = find_files(paths, by_names=options.split is not None)
        splits = {name: _open_files(own, options) for name, own in files.items()}
    else:
        splits = {name: _open_pieces(own, options) for name, own in _splits_of(data).items()}
    split = choose_split(splits, options.split)
    return Data(_name_of(data, splits[split]), split, splits, notes)


def _name_of(data: Any, pieces: list[Piece]) -> str | None:
    if is_path(data):
        return printable(os.path.basename(os.path.abspath(os.path.expanduser(data))))
    if not isinstance(pieces[0], DataFile):
        return None
    return pieces[0].name if len(pieces) == 1 else count(len(pieces), "file")


def _splits_of(data: Any) -> dict[str, Any]:
    if is_trainer(data):
        return datasets_of(data)
    if is_loader(data):
        return {"": data.dataset}
    if isinstance(data, Mapping) and data:
        is_dataset = class_names(data) & {"DatasetDict", "IterableDatasetDict"}
        are_named = "train" in data or all(SPLIT_NAME.fullmatch(str(name)) for name in data)
        if is_dataset or (are_named and not any(isinstance(own, Real) for own in data.values())):
            return {str(name): split for name, split in data.items()}
    return {"": data}


def _open_pieces(data: Any, options: ReadOptions) -> list[Piece]:
    if hasattr(data, "readinto"):
        return _open_files([data], options)
    if is_path(data) or lists_paths(data):
        files, _ = find_files([data] if is_path(data) else data, by_names=False)
        return _open_files(files[choose_split(files, None)], options)
    return [Holder(data)]


def _open_files(sources: Sequence[Any], options: ReadOptions) -> list[Piece]:
    asked = as_column_list(options.columns)
    return [DataFile(source, options.encoding, asked) for source in sources]


def choose_split(names: Collection[str], asked: str | None) -> str:
    if not names:
        raise InputError("The trainer has no dataset.")
    if asked is None:
        return "train" if "train" in names else min(names, key=lambda name: "train" not in name)
    if asked not in list(names):
        there_are = "the data has none" if list(names) == [""] else f"there are {list(names)}"
        raise InputError(f"There is no split {quote(asked)}; {there_are}.")
    return asked
