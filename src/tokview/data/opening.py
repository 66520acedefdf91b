"""Opens whatever `scan` and the corpus calls take, and picks its split."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import chain
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

from tokview.core.decoding import check_encoding
from tokview.core.errors import InputError
from tokview.core.phrases import count, quote
from tokview.data.columns import Columns, as_column_list
from tokview.data.files import DataFile
from tokview.data.holders import Holder, Wanted
from tokview.data.paths import SPLIT_NAME, group_by_split, is_path, list_files, lists_paths
from tokview.data.rows import Rows, StreamedRows, class_names
from tokview.model.loaders import datasets_of

Piece = DataFile | Holder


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

    @property
    def pieces(self) -> list[Piece]:
        return self.splits[self.split]

    @property
    def notes(self) -> list[str]:
        """They are complete once the rows have been read."""
        files = (piece for piece in self.pieces if isinstance(piece, DataFile))
        return [note for file in files for note in file.notes][:3]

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
    name = None
    if is_path(data):
        files = list_files(data)
        name = Path(data).expanduser().absolute().name
        groups = group_by_split(data, files)
        splits = {split: _open_pieces(own, options) for split, own in groups.items()}
    else:
        splits = {split: _open_pieces(own, options) for split, own in _splits_of(data).items()}
    split = choose_split(splits, options.split)
    first = splits[split][0]
    if name is None and isinstance(first, DataFile):
        name = first.name if len(splits[split]) == 1 else count(len(splits[split]), "file")
    return Data(name, split, splits)


def _splits_of(data: Any) -> dict[str, Any]:
    if is_trainer(data):
        return datasets_of(data)
    if is_loader(data):
        return {"": data.dataset}
    if isinstance(data, Mapping) and data:
        is_dataset = class_names(data) & {"DatasetDict", "IterableDatasetDict"}
        if is_dataset or all(_is_split(name, value) for name, value in data.items()):
            return {str(name): split for name, split in data.items()}
    return {"": data}


def _is_split(name: Any, value: Any) -> bool:
    return SPLIT_NAME.fullmatch(str(name)) is not None and not isinstance(value, Real)


def _open_pieces(data: Any, options: ReadOptions) -> list[Piece]:
    if hasattr(data, "readinto"):
        sources = [data]
    elif is_path(data) or lists_paths(data):
        paths = [data] if is_path(data) else data
        sources = [file for path in paths for file in list_files(path)]
    else:
        return [Holder(data)]
    asked = as_column_list(options.columns)
    return [DataFile(source, options.encoding, asked) for source in sources]


def choose_split(names: Collection[str], asked: str | None) -> str:
    if not names:
        raise InputError("The trainer has no dataset.")
    if asked is None:
        return next((name for name in ("train", "training") if name in names), next(iter(names)))
    if asked not in list(names):
        there_are = "the data has none" if list(names) == [""] else f"there are {list(names)}"
        raise InputError(f"There is no split {quote(asked)}; {there_are}.")
    return asked
