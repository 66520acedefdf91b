"""Batches of texts from whatever holds a corpus."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from numbers import Real
from typing import Any, NamedTuple

from tokview.core.errors import InputError
from tokview.core.limits import MAX_WORD_COUNT
from tokview.core.phrases import count, quote, quoted
from tokview.corpus.rows import class_names, rows_of, splits_of
from tokview.corpus.source import reading
from tokview.fitting.corpus_files import open_file
from tokview.fitting.row_texts import (
    Columns,
    chats_in_row,
    count_columns,
    text_columns,
    texts_in_row,
)


class Texts(NamedTuple):
    texts: list[str]
    #: The rows among them that are chats.
    chats: list[dict[str, Any]]


Batch = Texts | dict[str, int]
_BATCH_TEXTS, _BATCH_CHARS = 1000, 1_000_000
_ROWS_TO_CHOOSE_BY = 20
#: Not "1.000", which is a thousand in half of the world.
_WRITTEN_COUNT = re.compile(r"\s*[0-9]+(?:\.0|(?:\.[0-9]+)?[eE]\+?[0-9]+)?\s*")
#: It ends in a suffix, or starts with a folder.
_PATH_LIKE = re.compile(r".*\.\w+|[^\s/\\]*[/\\].*")
#: With spaces only after a folder, since a sentence may end in a file's name.
_CORPUS_FILE = re.compile(
    r"(?:[^\s/\\]*[/\\].*|\S+)\.(?:txt|csv|tsv|jsonl?|ndjson|parquet|gz|bz2|zst)", re.IGNORECASE
)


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
    if _lists_files(data):
        opened.name = count(len(data), "file")
        opened.batches = _of_files(data, columns, opened.notes)
        return opened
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


def _lists_files(data: Any) -> bool:
    """Also with a mistyped path among them, which must be refused and not measured as a text."""
    if not isinstance(data, list | tuple) or not data or not all(map(_may_be_path, data)):
        return False
    return any(map(_is_surely_path, data)) or all(map(_CORPUS_FILE.fullmatch, data))


def _may_be_path(item: Any) -> bool:
    return (isinstance(item, str) and bool(_PATH_LIKE.fullmatch(item))) or _is_surely_path(item)


def _is_surely_path(item: Any) -> bool:
    if isinstance(item, str):
        return bool(os.path.splitext(item)[1]) and os.path.isfile(os.path.expanduser(item))
    return isinstance(item, os.PathLike)


def _of_files(paths: Sequence[Any], columns: Columns, notes: list[str]) -> Iterator[Batch]:
    for path in paths:
        open_file(path)  # A missing one is refused before the others are read.
    for path in paths:
        opened = open_corpus(path, columns)
        yield from opened.batches
        notes += [note for note in opened.notes if note not in notes]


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
    if records and (pair := count_columns(records[0], columns)):
        word, times = pair
        counted = (row for row in rows if isinstance(row, Mapping))
        yield from _count_batches((row.get(word), row.get(times)) for row in counted)
        return
    chosen = text_columns(records, columns) if records else []
    if records and columns is None and chosen != ["text"]:
        opened.notes.append(f"The text was taken from {quoted(chosen, 12)}.")
    batch, size = Texts([], []), 0
    for number, row in enumerate(rows, 1):
        if type(row) is str:
            texts = [row] if row else []
        else:
            texts = list(filter(None, texts_in_row(row, chosen, number)))
            batch.chats.extend(chats_in_row(row, chosen))
        batch.texts.extend(texts)
        size += sum(map(len, texts))
        if len(batch.texts) >= _BATCH_TEXTS or size >= _BATCH_CHARS:
            yield batch
            batch, size = Texts([], []), 0
    yield batch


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
