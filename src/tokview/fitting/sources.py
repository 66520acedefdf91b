"""Batches of texts from whatever holds a corpus."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from numbers import Real
from typing import Any

from tokview.core.errors import InputError, LayoutError
from tokview.core.limits import MAX_WORD_COUNT
from tokview.core.phrases import did_you_mean, joined, quote, quoted
from tokview.corpus.rows import class_names, plain, rows_of, splits_of
from tokview.corpus.source import reading
from tokview.fitting.corpus_files import open_file

Batch = list[str] | dict[str, int]
Columns = str | Sequence[str] | None
_BATCH_TEXTS, _BATCH_CHARS = 1000, 1_000_000
_ROWS_TO_CHOOSE_BY = 20
_WHOLE_TEXTS = ("text", "content", "messages", "conversations")
_PARTS = {"prompt", "completion", "chosen", "rejected", "instruction", "input", "output"}
_PARTS |= {"question", "answer", "context", "response"}
_WORD_COUNTS = {"word", "count"}
#: Not "1.000", which is a thousand in half of the world.
_WRITTEN_COUNT = re.compile(r"\s*[0-9]+(?:\.0|(?:\.[0-9]+)?[eE]\+?[0-9]+)?\s*")


@dataclass
class Opened:
    name: str
    #: How an error calls it at the start of a sentence.
    title: str
    batches: Iterable[Batch] = ()
    #: They are complete once the batches have been read.
    notes: list[str] = field(default_factory=list)
    #: How many texts there probably are, given how many have been read.
    expected: Callable[[int], int | None] = lambda _: None


def open_corpus(data: Any, columns: Columns = None, title: str = "The corpus") -> Opened:
    opened = Opened("corpus", title)
    if isinstance(data, str | os.PathLike) or hasattr(data, "readinto"):
        file = open_file(data)
        opened = Opened(file.name, file.name, notes=file.notes, expected=file.expected)
        data = file.content()
    if "Series" in class_names(data) and data.dtype.kind in "iuf":
        data = data.to_dict()  # As value_counts() gives it.
    if isinstance(data, Mapping) and isinstance(next(iter(data.values()), 0), Real):
        opened.batches = _count_batches(data.items())
    else:
        opened.batches = _batches(_rows(data, opened), columns, opened)
    return opened


def _rows(data: Any, opened: Opened) -> Iterator[Any]:
    splits = splits_of(data)
    name = "train" if "train" in splits else next(iter(splits))
    if len(splits) > 1:
        opened.notes.append(f"Only the split {quote(name)} was read.")
    data = splits[name]
    if isinstance(data, Iterator):
        return data
    if isinstance(data, bytes) or not (isinstance(data, Iterable) or hasattr(data, "__getitem__")):
        raise InputError(
            "A corpus is a list or iterable of texts, a DataFrame, a dataset, a mapping of word "
            f"to count, or the path of a file; got {type(data).__name__}: {quote(data)}."
        )
    is_list = isinstance(data, list | tuple)
    rows = None if is_list else rows_of(data)
    length = rows.length if rows else len(data)
    if length is not None:
        opened.expected = lambda read: max(read, length)
    return rows.rows() if rows else iter(data)


def _fetched(rows: Iterator[Any]) -> Iterator[Any]:
    with reading():
        yield from rows


def _batches(rows: Iterator[Any], columns: Columns, opened: Opened) -> Iterator[Batch]:
    rows = _fetched(rows)
    first = list(islice(rows, _ROWS_TO_CHOOSE_BY))
    records = [row for row in first if isinstance(row, Mapping)]
    rows = chain(first, rows)
    named = _by_plain_name(records[0] if records else ())
    if columns is None and named.keys() >= _WORD_COUNTS and named.keys().isdisjoint(_WHOLE_TEXTS):
        word, count = named["word"], named["count"]
        counted = (row for row in rows if isinstance(row, Mapping))
        yield from _count_batches((row.get(word), row.get(count)) for row in counted)
        return
    chosen = _text_columns(records, columns) if records else []
    if records and columns is None and chosen != ["text"]:
        opened.notes.append(f"The text was taken from {quoted(chosen, 12)}.")
    batch: list[str] = []
    size = 0
    for number, row in enumerate(rows, 1):
        for text in (row,) if type(row) is str else _texts_in_row(row, chosen, number):
            if text:
                batch.append(text)
                size += len(text)
        if len(batch) >= _BATCH_TEXTS or size >= _BATCH_CHARS:
            yield batch
            batch, size = [], 0
    yield batch


def _texts_in_row(row: Any, columns: Sequence[str], number: int) -> Iterator[str]:
    values = [row]
    if isinstance(row, Mapping):
        values = [row[name] for name in columns if name in row]
        if row and not values:
            lacks = f"no column {quoted(columns)}" if columns else "columns, unlike those before"
            raise InputError(f"Row {number:,} of the corpus has {lacks}: {quote(dict(row))}.")
    for value in values:
        if (texts := _texts_in(value)) is None:
            raise InputError(f"Row {number:,} of the corpus holds no text: {quote(value)}.")
        yield from texts


def _texts_in(value: Any) -> list[str] | None:
    """Also those of a chat's messages. None for what is neither text nor missing."""
    value = value if isinstance(value, str) else plain(value)
    if isinstance(value, str):
        return [str(value)]
    if value is None or type(value).__name__ == "NAType" or value != value:
        return []
    if isinstance(value, Mapping):
        key = next((key for key in ("content", "value", "text") if key in value), None)
        return _texts_in(value[key]) if key else [] if value.keys() & {"type", "role"} else None
    parts = list(map(_texts_in, value)) if isinstance(value, list) else [None]
    return None if None in parts else [text for part in parts for text in part or ()]


def _by_plain_name(columns: Iterable[str]) -> dict[str, str]:
    return {str(name).strip().lower(): name for name in columns}


def _text_columns(records: Sequence[Mapping[str, Any]], asked: Columns) -> list[str]:
    names = list(dict.fromkeys(name for record in records for name in record))
    usable = [name for name in names if any(_texts_in(record.get(name)) for record in records)]
    if asked is not None:
        chosen = [asked] if isinstance(asked, str) else list(asked)
        if missing := [name for name in chosen if name not in names]:
            hint = did_you_mean(str(missing[0]), map(str, names))
            raise InputError(
                f"There is no column {quote(missing[0])}; there are {quoted(names, 12)}.{hint}"
            )
        return chosen
    spelled = _by_plain_name(names)
    whole = [spelled[name] for name in _WHOLE_TEXTS if name in spelled]
    parts = [own for name, own in spelled.items() if name in _PARTS and own in usable]
    if chosen := [name for name in whole if name in usable][:1] or parts or whole[:1]:
        return chosen
    if len(usable) == 1:
        return usable
    if not usable:
        raise InputError(f"None of the columns {quoted(names, 12)} holds text.")
    raise LayoutError(
        f"Cannot tell which of the columns {joined(map(quote, usable), most=12)} to read.",
        usable,
        f"Pass bench.read_corpus(data, columns={usable[-1]!r}) as the corpus.",
    )


def _count_batches(items: Iterable[tuple[Any, Any]]) -> Iterator[Batch]:
    items = iter(items)
    while pairs := list(islice(items, 10 * _BATCH_TEXTS)):
        batch: dict[str, int] = {}
        for word, given in pairs:
            if not isinstance(word, str):
                raise InputError(f"A word must be a str, not {type(word).__name__}: {quote(word)}.")
            times = (
                float(given)
                if isinstance(given, str) and _WRITTEN_COUNT.fullmatch(given)
                else given
            )
            if not (
                isinstance(times, Real) and 0 <= float(times) <= MAX_WORD_COUNT and not times % 1
            ):
                raise InputError(
                    f"The count of {quote(word)} must be a whole number from 0 to "
                    f"{MAX_WORD_COUNT:,}, not {quote(given)}."
                )
            if times and word:
                batch[word] = batch.get(word, 0) + int(float(times))
        yield batch
