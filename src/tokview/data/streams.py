"""Lets data that can be read only once be looked at first, or be read again."""

import io
import math
import re
import threading
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from tokview.core.errors import InputError
from tokview.core.phrases import count
from tokview.data.rows import ROWS_TO_CHOOSE_BY, get_class_names
from tokview.data.spool import Spool

_ROWS_FILE = re.compile(r"\.(?:jsonl?|ndjson|csv|tsv)\b", re.IGNORECASE)


class Stream:
    """The rows of an iterable, which keeps the first few in memory, or all of them on disk."""

    def __init__(self, iterable: Iterable[Any], *, keeps_all: bool = False) -> None:
        is_text_file = isinstance(iterable, io.TextIOBase)
        if is_text_file and _ROWS_FILE.search(str(getattr(iterable, "name", ""))):
            raise InputError(
                "A file that is open as text gives its raw lines, and not its rows. Pass its path."
            )
        self._iterable = iterable
        self._kept: list[Any] | Spool[Any] = Spool() if keeps_all else []
        self._most_kept = math.inf if keeps_all else ROWS_TO_CHOOSE_BY
        #: Stands after the kept rows. None once a reader has taken it, or it has failed.
        self._rest: Iterator[Any] | None = None
        self._is_started = False
        #: What became of a generator, in words that end the error for reading it again.
        self._end = "has been"
        self._lock = threading.Lock()

    def __iter__(self) -> Iterator[Any]:
        index = 0
        while index < self._most_kept:
            with self._lock:
                if index == len(self._kept):
                    self._keep_next()
            if index == len(self._kept):
                return
            yield self._kept[index]
            index += 1
        with self._lock:
            rest = self._take_rest()
        yield from rest

    def _keep_next(self) -> None:
        """Reads one more row and keeps it, unless the iterable has ended."""
        rest = self._take_rest()
        try:
            for row in islice(rest, 1):
                self._kept.append(row)
        except BaseException as error:
            cause = str(error).rstrip(".") or type(error).__name__
            self._end = f"failed after {count(len(self._kept), 'row')}: {cause}"
            raise
        self._rest = rest

    def _take_rest(self) -> Iterator[Any]:
        """Takes the iterator that stands after the kept rows, or starts one anew if it can."""
        rest = self._rest
        self._rest = None
        if rest is not None:
            return rest
        if self._is_started and is_read_once(self._iterable):
            raise InputError(f"A generator can be read only once, and this one {self._end}.")
        self._is_started = True
        return islice(self._iterable, len(self._kept), None)


def is_read_once(data: Any) -> bool:
    """Tells whether data is used up by going through it, as a generator is."""
    return isinstance(data, Iterator) or "tqdm" in get_class_names(data)


def is_arrow_stream(data: Any) -> bool:
    """Tells whether data gives Arrow batches in order, and cannot be read at any row."""
    is_table = hasattr(data, "slice") or hasattr(data, "iloc")
    return hasattr(data, "__arrow_c_stream__") and not is_table


def read_arrow_stream(data: Any) -> Iterator[Any]:
    """Yields the rows of an Arrow stream."""
    import pyarrow

    for batch in pyarrow.RecordBatchReader.from_stream(data):
        yield from read_arrow_batch(batch)


def read_arrow_batch(batch: Any) -> Iterator[Any]:
    """Yields the rows of an Arrow batch, converting a few at a time to spare memory."""
    for start in range(0, len(batch), 256):
        yield from batch.slice(start, 256).to_pylist()


def keep_rows(data: Any, *, keeps_all: bool) -> Any:
    """Lets a generator give its first rows again, or all. Other data comes back as it is."""
    if is_arrow_stream(data):
        data = read_arrow_stream(data)
    is_open_file = hasattr(data, "readinto")
    if is_read_once(data) and not is_open_file:
        return Stream(data, keeps_all=keeps_all)
    return data
