"""Rows, one dict at a time, and the values in them."""

import math
import os
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from typing import Any

from tokview.backends.library_errors import failing_as
from tokview.core.errors import InputError
from tokview.core.phrases import quote

Record = Mapping[str, Any]
_PAGE = 256
#: The columns and the layout are told from so many rows.
ROWS_TO_CHOOSE_BY = 20


class Bare(dict[str, Any]):
    """A row that came without the names of columns."""


class Rows:
    """Data that can be read at any row."""

    #: What to call it while its length is not known.
    noun = ""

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

    def __init__(self, start: Callable[[], Iterable[Any]], noun: str = "a stream") -> None:
        self.length, self.noun, self._start = None, noun, start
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
            raise InputError(f"There is no row {index:,}; the data ends before it.")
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
    if isinstance(item, os.PathLike):
        raise InputError(
            f"A row is the path {quote(str(item))}. To read files, pass a list of paths."
        )
    item = plain(item)
    if not isinstance(item, list | tuple):
        return Bare(text=item)
    if item and isinstance(item[0], Mapping):
        return Bare(messages=item)
    if not (item and isinstance(item[0], str)):
        return Bare(input_ids=item)
    return Bare(text=item[0], text_pair=item[1]) if len(item) == 2 else Bare(text=item)


def reading() -> AbstractContextManager[None]:
    """Goes around a stream, a transform or a loader, which all run the user's code."""
    return failing_as(InputError, "The data could not be read")


def is_missing(value: Any) -> bool:
    is_nan = isinstance(value, float) and math.isnan(value)
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


def value_in(record: Record, column: str) -> Any:
    if is_missing(value := record.get(column)):
        raise InputError(f"This row has no value in the column {quote(column)}.")
    return value


def class_names(value: object) -> set[str]:
    return {base.__name__ for base in type(value).__mro__}


def is_column(value: Any) -> bool:
    is_scalar = isinstance(value, str) or getattr(value, "ndim", 1) == 0
    return hasattr(value, "__len__") and not (is_scalar or isinstance(value, Mapping))


def by_row(batch: Mapping[str, Any]) -> dict[str, Any]:
    """Without what a collator adds for the whole batch, such as lengths or image patches."""
    size = len(batch["input_ids" if "input_ids" in batch else "labels"])
    return {
        name: value
        for name, value in batch.items()
        if is_column(value) and (len(value) == size or name in ("labels", "attention_mask"))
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
