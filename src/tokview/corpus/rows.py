"""Rows from whatever holds the data, one dict at a time."""

import random
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from tokview.core.errors import InputError
from tokview.core.phrases import quote

Record = Mapping[str, Any]
_PAGE = 256
#: `datasets` decodes these as a row is read, which is slow and needs further libraries.
_MEDIA = ("Audio(", "Image(", "Video(", "Pdf(", "Nifti(")


class Bare(dict[str, Any]):
    """A text that came without a column's name."""


class Rows:
    """Data that can be read at any row."""

    def __init__(self, length: int, read: Callable[[int, int], Iterable[Any]]) -> None:
        #: None for a stream.
        self.length: int | None = length
        self._read = read

    def rows(self, first: int = 0) -> Iterator[Record]:
        for start in range(first, self.length or 0, _PAGE):
            yield from map(_record, self._read(start, start + _PAGE))

    def row(self, index: int) -> Record:
        if not 0 <= index < (self.length or 0):
            raise InputError(f"There is no row {index:,}; the data has {self.length:,}.")
        return _record(next(iter(self._read(index, index + 1))))

    def numbered(self, sample: int | None, skipped: int) -> Iterator[tuple[int, Record]]:
        """A sample is from all over, because data is often sorted, and the same each time."""
        if sample is None:
            return enumerate(self.rows(skipped), skipped)
        length = self.length or 0
        chosen = sorted(random.Random(0).sample(range(length), min(sample, length)))
        return ((at, self.row(at)) for at in chosen[skipped:])


class StreamedRows(Rows):
    """Data that can only be read from its start. One cursor makes stepping forward cheap."""

    def __init__(self, start: Callable[[], Iterable[Any]]) -> None:
        self.length, self._start = None, start
        self._cursor: Iterator[Record] = iter(())
        self._last: tuple[int, Record] | None = None

    def rows(self, first: int = 0) -> Iterator[Record]:
        yield from map(_record, islice(self._start(), first, None))

    def row(self, index: int) -> Record:
        if self._last and self._last[0] == index:
            return self._last[1]
        at = self._last[0] if self._last and self._last[0] < index else -1
        self._last = None
        if at < 0:
            self._cursor = self.rows()
        found = next(islice(self._cursor, index - at - 1, None), None) if index >= 0 else None
        if found is None:
            raise InputError(f"There is no row {index:,}; the stream ends before it.")
        self._last = index, found
        return found

    def numbered(self, sample: int | None, skipped: int) -> Iterator[tuple[int, Record]]:
        left = None if sample is None else sample - skipped
        return enumerate(islice(self.rows(skipped), left), skipped)


def _record(item: Any) -> Record:
    if isinstance(item, str):
        return Bare(text=item)
    if isinstance(item, Mapping):
        return item
    item = plain(item)
    if not isinstance(item, list | tuple):
        return Bare(text=item)
    if item and isinstance(item[0], Mapping):
        return {"messages": item}
    if len(item) == 2 and isinstance(item[0], str):
        return {"text": item[0], "text_pair": item[1]}
    return {"input_ids": item}


def class_names(value: object) -> set[str]:
    return {base.__name__ for base in type(value).__mro__}


def splits_of(data: Any) -> dict[str, Any]:
    """By name; data without splits has one, named ""."""
    if class_names(data) & {"DatasetDict", "IterableDatasetDict"} and data:
        return {str(name): split for name, split in data.items()}
    return {"": data}


def rows_of(data: Any, columns: Collection[str] | None = None) -> Rows:
    """Where the holder allows it, only `columns` are read, or else all but its media."""
    names = class_names(data)
    if "IterableDataset" in names:
        stream = _selected(data, columns)
        return StreamedRows(lambda: stream)
    if "Dataset" in names and hasattr(data, "column_names"):
        if data.format["type"] in ("pandas", "arrow", "polars"):
            data = data.with_format(None)
        # A transform may make its columns from any others.
        data = data if data.format["type"] == "custom" else _selected(data, columns)
        return Rows(len(data), lambda start, stop: transposed(data[start:stop]))
    if "DataFrame" in names and hasattr(data, "iloc"):
        data = data if columns is None else data.loc[:, data.columns.isin(columns)]
        return Rows(len(data), lambda start, stop: data.iloc[start:stop].to_dict("records"))
    if isinstance(data, Mapping) and data:
        return _columns(data, columns)
    if "Table" in names and hasattr(data, "to_pylist"):
        data = data.select([n for n in data.column_names if columns is None or n in columns])
        return Rows(len(data), lambda start, stop: data.slice(start, stop - start).to_pylist())
    if "Series" in names:
        return Rows(len(data), lambda start, stop: data.iloc[start:stop])
    if not isinstance(data, str | bytes | Mapping | Iterator):
        if hasattr(data, "__len__") and hasattr(data, "__getitem__"):
            size = len(data)
            return Rows(size, lambda a, b: (data[at] for at in range(a, min(b, size))))
        if isinstance(data, Iterable):
            return StreamedRows(lambda: data)
    spent = ""
    if isinstance(data, Iterator):
        spent = " A generator can be read only once, so wrap it in list()."
    raise InputError(
        "Expected a datasets.Dataset, DatasetDict or streaming dataset, a DataFrame, a list, a "
        f"trainer, a DataLoader or one batch; got {type(data).__name__}: {quote(data)}.{spent}"
    )


def _selected(data: Any, columns: Collection[str] | None) -> Any:
    features = getattr(data, "features", None)
    if not (isinstance(features, Mapping) and hasattr(data, "select_columns")):
        return data
    if columns is None:
        columns = [name for name, feature in features.items() if not _is_media(feature)]
    kept = [name for name in features if name in columns]
    return data.select_columns(kept) if 0 < len(kept) < len(features) else data


def _is_media(feature: Any) -> bool:
    feature = feature[0] if isinstance(feature, list) else getattr(feature, "feature", feature)
    return repr(feature).startswith(_MEDIA)


def _columns(data: Mapping[str, Any], wanted: Collection[str] | None) -> Rows:
    ids = data.get("input_ids")
    if ids is not None and len(ids) and hasattr(plain(ids[0]), "__len__"):
        data = by_row(data)
    elif ids is not None or not all(map(_is_column, data.values())):
        return Rows(1, lambda start, stop: [data])
    lengths = {name: len(column) for name, column in data.items()}
    if len(set(lengths.values())) > 1:
        raise InputError(
            f"The columns differ in length: {quote(lengths)}. If this is one row, pass [row]."
        )
    kept = {name: column for name, column in data.items() if wanted is None or name in wanted}
    return Rows(
        min(lengths.values()),
        lambda start, stop: transposed({name: column[start:stop] for name, column in kept.items()}),
    )


def _is_column(value: Any) -> bool:
    is_scalar = isinstance(value, str) or getattr(value, "ndim", 1) == 0
    return hasattr(value, "__len__") and not (is_scalar or isinstance(value, Mapping))


def by_row(batch: Mapping[str, Any]) -> dict[str, Any]:
    """Without what a collator adds for the whole batch, such as lengths or image patches."""
    size = len(batch["input_ids" if "input_ids" in batch else "labels"])
    return {
        name: value
        for name, value in batch.items()
        if _is_column(value) and (len(value) == size or name in ("labels", "attention_mask"))
    }


def plain(value: Any) -> Any:
    """Arrays and tensors as lists, at any depth: pandas and numpy formats nest them in dicts."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(value) if set(map(type, value)) <= {int} else list(map(plain, value))
    return value


def transposed(columns: Mapping[str, Sequence[Any]]) -> Iterator[Record]:
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
