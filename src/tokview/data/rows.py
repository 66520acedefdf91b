"""Rows, one dict at a time, and the values in them."""

import os
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from typing import Any

from tokview.backends.library_errors import failing_as
from tokview.core.errors import InputError
from tokview.core.phrases import quote
from tokview.core.row_values import is_missing, to_plain

Row = Mapping[str, Any]
_PAGE = 256
#: The columns and the layout are told from so many rows.
ROWS_TO_CHOOSE_BY = 20


class BareRow(dict[str, Any]):
    """A row that came without the names of columns."""


class Rows:
    """Data that can be read at any row."""

    #: What to call it while its length is not known.
    noun = ""

    def __init__(self, length: int, read: Callable[[int, int], Iterable[Any]]) -> None:
        #: None for a stream.
        self.length: int | None = length
        self._read = read

    def iterate(self, first: int = 0) -> Iterator[Row]:
        """Yields the rows from the number `first` on."""
        for start in range(first, self.length or 0, _PAGE):
            yield from map(_as_row, self._read(start, start + _PAGE))

    def fetch(self, index: int) -> Row:
        """Gives the row with this number."""
        if not 0 <= index < (self.length or 0):
            raise InputError(f"There is no row {index:,}; the data has {self.length:,}.")
        return _as_row(next(iter(self._read(index, index + 1))))

    def iterate_numbered(self, sample: int | None, skipped: int) -> Iterator[tuple[int, Row]]:
        """Yields all rows or a sample of them, with their numbers, after the first `skipped`.

        A sample is from all over, because data is often sorted, and is the same each time.
        """
        if sample is None:
            return enumerate(self.iterate(skipped), skipped)
        length = self.length or 0
        chosen = sorted(random.Random(0).sample(range(length), min(sample, length)))
        return ((index, self.fetch(index)) for index in chosen[skipped:])


class StreamedRows(Rows):
    """Data that can only be read from its start. One cursor makes stepping forward cheap."""

    def __init__(self, start: Callable[[], Iterable[Any]], noun: str = "a stream") -> None:
        self.length = None
        self.noun = noun
        self._start = start
        self._cursor: Iterator[Row] = iter(())
        #: The row that was fetched last, with its number. The cursor stands after it.
        self._last: tuple[int, Row] | None = None

    def iterate(self, first: int = 0) -> Iterator[Row]:
        yield from map(_as_row, islice(self._start(), first, None))

    def fetch(self, index: int) -> Row:
        if self._last and self._last[0] == index:
            return self._last[1]
        if self._last and self._last[0] < index:
            to_skip = index - self._last[0] - 1
        else:
            self._cursor = self.iterate()
            to_skip = index
        self._last = None  # If the cursor fails, the next call starts over.
        found = None
        if index >= 0:
            found = next(islice(self._cursor, to_skip, None), None)
        if found is None:
            raise InputError(f"There is no row {index:,}; the data ends before it.")
        self._last = index, found
        return found

    def iterate_numbered(self, sample: int | None, skipped: int) -> Iterator[tuple[int, Row]]:
        """Yields rows with their numbers. The sample of a stream is its first rows."""
        left = None if sample is None else sample - skipped
        return enumerate(islice(self.iterate(skipped), left), skipped)


def _as_row(item: Any) -> Row:
    """Makes a row of an item, and names the columns of one that has none by what it holds."""
    if isinstance(item, str):
        return BareRow(text=item)
    if isinstance(item, Mapping):
        return item
    if isinstance(item, os.PathLike):
        raise InputError(
            f"A row is the path {quote(str(item))}. To read files, pass a list of paths."
        )
    item = to_plain(item)
    if not isinstance(item, list | tuple):
        return BareRow(text=item)
    if item and isinstance(item[0], Mapping):
        return BareRow(messages=item)
    if not (item and isinstance(item[0], str)):
        return BareRow(input_ids=item)
    return BareRow(text=item[0], text_pair=item[1]) if len(item) == 2 else BareRow(text=item)


def failing_as_unreadable() -> AbstractContextManager[None]:
    """Turns an error of the user's stream, transform or loader into a refusal."""
    return failing_as(InputError, "The data could not be read")


def require_value(row: Row, column: str) -> Any:
    """Gives the value in a column, and refuses a row that has none."""
    if is_missing(value := row.get(column)):
        raise InputError(f"This row has no value in the column {quote(column)}.")
    return value


def get_class_names(value: object) -> set[str]:
    """Gives the names of an object's class and bases, so that no library need be imported."""
    return {base.__name__ for base in type(value).__mro__}


def is_column(value: Any) -> bool:
    """Tells whether a value is a list, an array or the like, with an item for each row."""
    is_scalar = isinstance(value, str) or getattr(value, "ndim", 1) == 0
    return hasattr(value, "__len__") and not (is_scalar or isinstance(value, Mapping))


def select_row_columns(batch: Mapping[str, Any]) -> dict[str, Any]:
    """Selects the columns of a batch that have a value for each row.

    A collator may add others for the whole batch, such as lengths or image patches.
    """
    size = len(batch["input_ids" if "input_ids" in batch else "labels"])
    return {
        name: value
        for name, value in batch.items()
        if is_column(value) and (len(value) == size or name in ("labels", "attention_mask"))
    }


def transpose(columns: Mapping[str, Sequence[Any]]) -> Iterator[Row]:
    """Yields the rows that these columns make."""
    return (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))
