"""Turns the rows of a corpus into batches of texts, or of word counts."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse, islice
from numbers import Real
from typing import Any, NamedTuple

from tokview.core.choices import DataLayout
from tokview.core.errors import InputError, LayoutError, TokviewError
from tokview.core.json_text import parse_pasted
from tokview.core.limits import MAX_WORD_COUNT
from tokview.core.phrases import quote, quote_all
from tokview.core.row_values import is_missing
from tokview.data.chat_rows import OPTION_COLUMNS, read_options, read_system_texts, split_chat
from tokview.data.columns import (
    CHAT_NAMES,
    as_column_list,
    check_columns,
    detect_form,
    extract_texts,
    find_count_columns,
    find_forms,
    find_lone_column,
    find_usual_columns,
    normalize_name,
)
from tokview.data.data_file import DataFile
from tokview.data.open_data import ReadOptions, Shard, open_data
from tokview.data.paths import is_path
from tokview.data.rows import ROWS_TO_CHOOSE_BY, BareRow, Row, failing_as_unreadable
from tokview.data.unread_columns import UnreadColumns

#: The column of a table of counts that says whether a word opens its text.
_OPENS = "opens"
_TOTALS = ("Total", "TOTAL", "Grand Total", "Sum")
_TRUTH = {"true": True, "1": True, "false": False, "0": False}
_BATCH_TEXTS = 1000
_BATCH_CHARS = 1_000_000
_TEXT_LAYOUTS: tuple[DataLayout, ...] = (
    "preference",
    "prompt_completion",
    "messages",
    "pair",
    "text",
    "plain",
)
#: Not "1.000", which is a thousand in half of the world.
_WRITTEN_COUNT = re.compile(r"\s*[0-9]+(?:\.0|(?:\.[0-9]+)?[eE]\+?[0-9]+)?\s*")


class Texts(NamedTuple):
    """A batch of texts."""

    texts: list[str]
    #: The rows among them that are chats, as the variables of a chat template.
    chats: list[dict[str, Any]]
    #: For each text that is a message, the chat that it is from, by the text's place.
    chat_of: dict[int, dict[str, Any]]


class WordCounts(NamedTuple):
    """A batch of words from a table of counts."""

    counts: dict[str, int]
    #: Whether these words open their texts or follow a space. None if the table does not say.
    opens: bool | None


Batch = Texts | WordCounts


class CorpusReader:
    """Reads one split of some data once, and notes what it assumed."""

    def __init__(self, data: Any, options: ReadOptions, title: str = "The corpus") -> None:
        self.data = open_data(data, options)
        #: As it was given. None for an object.
        self.path = os.fspath(data) if is_path(data) else None
        self.options = options
        self._asked = as_column_list(options.columns)
        self.name = self.data.name or "corpus"
        #: How an error calls it at the start of a sentence.
        self.title = self.data.name or title
        #: They are complete once the batches have been read.
        self.notes: list[str] = []
        self.note(*self.data.split_notes)
        self._shards_read = self._rows_read = 0
        self._rows_in_shard: int | None = None

    def note(self, *notes: str) -> None:
        """Adds the notes that are not there yet."""
        self.notes += [note for note in notes if note not in self.notes]

    def expect_texts(self, read: int) -> int | None:
        """Estimates how many texts there are, given how many have been read."""
        shards = self.data.shards
        shard = shards[self._shards_read]
        if isinstance(shard, DataFile):
            share = (self._shards_read + shard.share_read) / len(shards)
        elif self._rows_in_shard:
            share = self._rows_read / self._rows_in_shard
        else:
            return None
        return max(read, round(read / share)) if share else None

    def batches(self) -> Iterator[Batch]:
        """Yields all of the corpus, a batch at a time."""
        for shard in self.data.shards:
            yield from self._read(shard)
            self._shards_read += 1
        self.note(*self.data.notes)

    def _read(self, shard: Shard) -> Iterator[Batch]:
        """Reads one file or object. Each has its own columns, so a list may mix kinds of files."""
        with failing_as_unreadable():
            first = list(islice(shard.rows().iterate(), ROWS_TO_CHOOSE_BY))
        if not first:
            return
        named = [row for row in first if not isinstance(row, BareRow)] or first
        forms = find_forms(named)
        check_columns(self._asked, forms)
        if count_columns := find_count_columns(named, self._asked):
            rows = self._fetch(shard, [*count_columns, _OPENS])
            yield from _batch_counts(filterfalse(_is_blank, rows), *count_columns)
            return
        columns = self._asked
        if not columns:
            columns = _choose_columns(named)
            if not isinstance(named[0], BareRow) and columns != ["text"]:
                self.note(f"The text was taken from {quote_all(columns, 12)}.")
        unread = UnreadColumns(columns)
        wanted = {*columns, *unread.select_watched(forms), *OPTION_COLUMNS}
        yield from self._batch_texts(self._fetch(shard, wanted), columns, unread)

    def _fetch(self, shard: Shard, wanted: Iterable[Any]) -> Iterator[Row]:
        rows = shard.rows(set(wanted))
        self._rows_in_shard = rows.length
        with failing_as_unreadable():
            yield from rows.iterate()

    def _batch_texts(
        self, rows: Iterator[Row], columns: Sequence[Any], unread: UnreadColumns
    ) -> Iterator[Batch]:
        batch = Texts([], [], {})
        size = 0
        for number, row in enumerate(rows, 1):
            self._rows_read = number
            is_one_bare_cell = type(row) is BareRow and len(row) == 1
            if is_one_bare_cell and type(row.get("text")) is str:  # The commonest, kept fast.
                texts = [row["text"]]
                chats: list[dict[str, Any]] = []
            else:
                reads_every_cell = isinstance(row, BareRow) and not self._asked
                names = list(row) if reads_every_cell else columns
                texts, chats = _read_row(row, names, number)
                batch.chats.extend(chats)
                unread.watch(row)
            for text in texts:
                if text:
                    if chats:
                        batch.chat_of[len(batch.texts)] = chats[0]
                    batch.texts.append(text)
                    size += len(text)
            if len(batch.texts) >= _BATCH_TEXTS or size >= _BATCH_CHARS:
                self.note(*unread.notes)
                yield batch
                batch = Texts([], [], {})
                size = 0
        self.note(*unread.notes)
        yield batch


def _is_blank(row: Row) -> bool:
    """Tells whether a row has neither names of columns nor values, as a None in a list has."""
    return isinstance(row, BareRow) and all(map(is_missing, row.values()))


def _choose_columns(first: Sequence[Row]) -> list[Any]:
    """Chooses the columns with the text, or refuses if that is in doubt."""
    forms = find_forms(first)
    if isinstance(first[0], BareRow):
        return list(forms)
    if usual := find_usual_columns(first, forms, _TEXT_LAYOUTS):
        return list(usual)
    # Such a column fits no layout if its first rows are empty, or hold several texts each.
    for name in forms:
        if normalize_name(name) in ("text", "content"):
            return [name]
    lone = find_lone_column(first, forms, ("text", "texts", "messages"))
    if lone is not None:
        return [lone]
    usable = [name for name, form in forms.items() if form not in (None, "ids")]
    if not usable:
        raise InputError(f"None of the columns {quote_all(forms, 12)} holds text.")
    message = f"Cannot tell which of the columns {quote_all(usable, 12)} to read."
    if not any(isinstance(name, str) for name in usable):
        message += f" The first row has {quote_all([first[0].get(name) for name in usable])}."
    advice = f"Name one or several, as in bench.read_corpus(data, columns={usable[-1]!r})."
    raise LayoutError(message, usable, advice)


def _read_row(
    row: Row, columns: Sequence[Any], number: int
) -> tuple[list[str], list[dict[str, Any]]]:
    """Reads the texts in these columns of a row, and the chats that they make."""
    present = [name for name in columns if name in row]
    if row and not present:
        raise InputError(
            f"Row {number:,} of the corpus has no column {quote_all(columns)}: {quote(dict(row))}."
        )
    texts: list[str] = []
    is_chat = False
    for name in present:
        value = row[name]
        if detect_form(name, value) == "messages":
            is_chat = True
            value = _parse_if_printed(name, value, number)
        cell_texts = extract_texts(value)
        if cell_texts is None:
            raise InputError(f"Row {number:,} of the corpus holds no text: {quote(value)}.")
        texts += cell_texts
    if not is_chat:
        return texts, []
    return [*read_system_texts(row, present[0]), *texts], _build_chats(row, present)


def _parse_if_printed(column: Any, value: Any, number: int) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return parse_pasted(f"The chat in row {number:,} of the corpus", value)
    except InputError:
        if normalize_name(column) in CHAT_NAMES:
            raise
        return value  # It only starts as a chat does.


def _build_chats(row: Row, columns: Sequence[Any]) -> list[dict[str, Any]]:
    """Builds the chats that `scan` makes of a row, or one without messages if it makes none."""
    is_preference = [normalize_name(name) for name in columns[-2:]] == ["chosen", "rejected"]
    try:
        prompt, answers = split_chat(row, columns, 2 if is_preference else 1)
        options = read_options(row, columns[0])
    except TokviewError:
        return [{"messages": []}]
    return [{**options, "messages": prompt + answer} for answer in answers]


def _batch_counts(rows: Iterator[Row], word_column: Any, count_column: Any) -> Iterator[Batch]:
    """Yields the counts of a table, and refuses one whose last row is their total."""
    word = None
    times = total = 0
    while next_rows := list(islice(rows, 10 * _BATCH_TEXTS)):
        batches: defaultdict[bool | None, Counter[str]] = defaultdict(Counter)
        for row in next_rows:
            word = row.get(word_column)
            if not isinstance(word, str):
                raise InputError(f"A word must be a str, not {type(word).__name__}: {quote(word)}.")
            times = _read_count(word, row.get(count_column))
            total += times
            opens = _read_opens(word, row[_OPENS]) if _OPENS in row else None
            # Where the table is exact, an empty word stands for a space at the end of a text.
            if times and (word or opens is False):
                batches[opens][word] += times
        yield from (WordCounts(batch, opens) for opens, batch in batches.items())
    is_sum_of_the_rest = times > 1 and times == total - times
    if word in _TOTALS and is_sum_of_the_rest:
        raise InputError(f"{quote(word)} has the sum of the counts above it. Delete its row.")


def _read_opens(word: str, given: Any) -> bool:
    opens = _TRUTH.get(str(given).strip().lower())
    if opens is None:
        raise InputError(
            f"{_OPENS} must be true or false, and is {quote(given)} for {quote(word)}."
        )
    return opens


def _read_count(word: str, given: Any) -> int:
    is_written = isinstance(given, str) and _WRITTEN_COUNT.fullmatch(given)
    times = float(given) if is_written else given
    if not _is_count(times):
        raise InputError(
            f"The count of {quote(word)} must be a whole number from 0 to {MAX_WORD_COUNT:,}, "
            f"not {quote(given)}."
        )
    return int(float(times))


def _is_count(value: Any) -> bool:
    if not isinstance(value, Real):
        return False
    return 0 <= float(value) <= MAX_WORD_COUNT and not value % 1
