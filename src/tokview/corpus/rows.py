"""Rows from whatever holds the data, one dict at a time."""

import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from tokview.core.errors import InputError
from tokview.core.phrases import quote

Record = Mapping[str, Any]
_PAGE = 256


class Rows:
    """Data that can be read at any row."""

    def __init__(self, length: int, read: Callable[[int, int], Iterable[Any]]) -> None:
        #: None for a stream.
        self.length: int | None = length
        self._read = read

    def rows(self) -> Iterator[Record]:
        for start in range(0, self.length or 0, _PAGE):
            yield from map(_record, self._read(start, start + _PAGE))

    def row(self, index: int) -> Record:
        if not 0 <= index < (self.length or 0):
            raise InputError(f"There is no row {index:,}; the data has {self.length:,}.")
        return _record(next(iter(self._read(index, index + 1))))

    def sample(self, size: int) -> Iterator[tuple[int, Record]]:
        """From all over, because data is often sorted; seeded, so that it is the same each time."""
        length = self.length or 0
        chosen = sorted(random.Random(0).sample(range(length), min(size, length)))
        return ((at, self.row(at)) for at in chosen)


class StreamedRows(Rows):
    """Data that can only be read from its start. One cursor makes stepping forward cheap."""

    def __init__(self, data: Iterable[Any]) -> None:
        self.length, self._data = None, data
        self._cursor: Iterator[Record] = iter(())
        self._last: tuple[int, Record] | None = None

    def rows(self) -> Iterator[Record]:
        return map(_record, self._data)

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

    def sample(self, size: int) -> Iterator[tuple[int, Record]]:
        return enumerate(islice(self.rows(), size))


def _record(item: Any) -> Record:
    if isinstance(item, Mapping):
        return item
    item = plain(item)
    if not isinstance(item, list | tuple):
        return {"text": item}
    if item and isinstance(item[0], Mapping):
        return {"messages": item}
    if len(item) == 2 and isinstance(item[0], str):
        return {"text": item[0], "text_pair": item[1]}
    return {"input_ids": item}


def _class_names(value: object) -> set[str]:
    return {base.__name__ for base in type(value).__mro__}


def splits_of(data: Any) -> dict[str, Rows]:
    """By name; data without splits has one, named ""."""
    if _class_names(data) & {"DatasetDict", "IterableDatasetDict"} and data:
        return {str(name): _rows_of(split) for name, split in data.items()}
    return {"": _rows_of(data)}


def _rows_of(data: Any) -> Rows:
    names = _class_names(data)
    if "IterableDataset" in names:
        return StreamedRows(data)
    if "Dataset" in names and hasattr(data, "column_names"):
        if data.format["type"] in ("pandas", "arrow", "polars"):
            data = data.with_format(None)
        return Rows(len(data), lambda start, stop: _transpose(data[start:stop]))
    if "DataFrame" in names and hasattr(data, "iloc"):
        return Rows(len(data), lambda start, stop: data.iloc[start:stop].to_dict("records"))
    if isinstance(data, Mapping) and data:
        return _columns(data)
    if "Table" in names and hasattr(data, "to_pylist"):
        return Rows(len(data), lambda start, stop: data.slice(start, stop - start).to_pylist())
    if "Series" in names:
        return Rows(len(data), lambda start, stop: data.iloc[start:stop])
    if not isinstance(data, str | bytes | Mapping | Iterator):
        if hasattr(data, "__len__") and hasattr(data, "__getitem__"):
            size = len(data)
            return Rows(size, lambda a, b: (data[at] for at in range(a, min(b, size))))
        if isinstance(data, Iterable):
            return StreamedRows(data)
    spent = ""
    if isinstance(data, Iterator):
        spent = " A generator can be read only once, so wrap it in list()."
    raise InputError(
        "Expected a datasets.Dataset, DatasetDict or streaming dataset, a DataFrame, a "
        f"BatchEncoding or a list; got {type(data).__name__}: {quote(data)}.{spent}"
    )


def _columns(data: Mapping[str, Any]) -> Rows:
    ids = data.get("input_ids")
    one_row = ids is not None and (len(ids) == 0 or not hasattr(plain(ids[0]), "__len__"))
    if one_row or any(isinstance(v, str) or not hasattr(v, "__len__") for v in data.values()):
        return Rows(1, lambda start, stop: [data])
    lengths = {name: len(column) for name, column in data.items()}
    if len(set(lengths.values())) > 1:
        raise InputError(f"The columns differ in length: {quote(lengths)}.")
    return Rows(
        min(lengths.values()),
        lambda start, stop: _transpose({name: column[start:stop] for name, column in data.items()}),
    )


def plain(value: Any) -> Any:
    """Arrays and tensors as lists, at any depth: pandas and numpy formats nest them in dicts."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(value) if set(map(type, value)) <= {int} else list(map(plain, value))
    return value


def _transpose(columns: Mapping[str, Sequence[Any]]) -> Iterator[Record]:
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
