"""Turns the rows of a corpus into batches of texts, or of word counts."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from numbers import Real
from typing import Any, NamedTuple

from tokview.core.choices import DataLayout
from tokview.core.errors import InputError, LayoutError, TokviewError
from tokview.core.json_text import parse_pasted
from tokview.core.limits import MAX_WORD_COUNT
from tokview.core.phrases import quote, quoted
from tokview.data.chat_rows import OPTION_COLUMNS, options_in, split_chat, system_in
from tokview.data.columns import (
    CHAT_NAMES,
    as_column_list,
    check_columns,
    find_count_columns,
    find_forms,
    find_lone_column,
    find_usual_columns,
    form_of,
    plain_name,
    texts_in,
)
from tokview.data.data_file import DataFile
from tokview.data.open_data import Piece, ReadOptions, open_data
from tokview.data.rows import ROWS_TO_CHOOSE_BY, Bare, Record, is_missing, reading
from tokview.data.unread_columns import UnreadColumns


class Texts(NamedTuple):
    texts: list[str]
    #: The rows among them that are chats, as the variables of a chat template.
    chats: list[dict[str, Any]]


class WordCounts(NamedTuple):
    counts: dict[str, int]
    #: Whether these words open their texts or follow a space. None if the table does not say.
    opens: bool | None


Batch = Texts | WordCounts
#: The column of a table of counts that says so.
_OPENS = "opens"
_TOTALS = ("Total", "TOTAL", "Grand Total", "Sum")
_TRUTH = {"true": True, "1": True, "false": False, "0": False}
_BATCH_TEXTS, _BATCH_CHARS = 1000, 1_000_000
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


class CorpusReader:
    def __init__(self, data: Any, options: ReadOptions, title: str = "The corpus") -> None:
        self.data, self._asked = open_data(data, options), as_column_list(options.columns)
        self.name = self.data.name or "corpus"
        #: How an error calls it at the start of a sentence.
        self.title = self.data.name or title
        #: They are complete once the batches have been read.
        self.notes: list[str] = []
        self.note(*self.data.split_notes)
        self._pieces_read = self._rows_read = 0
        self._rows_in_piece: int | None = None

    def note(self, *notes: str) -> None:
        self.notes += [note for note in notes if note not in self.notes]

    def expect_texts(self, read: int) -> int | None:
        """Estimates how many texts there are, given how many have been read."""
        pieces = self.data.pieces
        piece = pieces[self._pieces_read]
        if isinstance(piece, DataFile):
            share = (self._pieces_read + piece.share_read) / len(pieces)
        else:
            share = self._rows_read / self._rows_in_piece if self._rows_in_piece else 0
        return max(read, round(read / share)) if share else None

    def batches(self) -> Iterator[Batch]:
        for piece in self.data.pieces:
            yield from self._read(piece)
            self._pieces_read += 1
        self.note(*self.data.notes)

    def _read(self, piece: Piece) -> Iterator[Batch]:
        """Each file has its own columns, so that a list may mix kinds of files."""
        with reading():
            first = list(islice(piece.rows().rows(), ROWS_TO_CHOOSE_BY))
        named = [record for record in first if not isinstance(record, Bare)] or first
        if not first:
            return
        forms = find_forms(named)
        check_columns(self._asked, forms)
        if pair := find_count_columns(named, self._asked):
            records = self._fetch(piece, [*pair, _OPENS])
            rows = (row for row in records if not (isinstance(row, Bare) and _is_empty(row)))
            yield from _count_batches(rows, *pair)
            return
        columns = self._asked or _choose_columns(named)
        if not self._asked and not isinstance(named[0], Bare) and columns != ["text"]:
            self.note(f"The text was taken from {quoted(columns, 12)}.")
        unread = UnreadColumns(columns)
        wanted = {*columns, *unread.select_watched(forms), *OPTION_COLUMNS}
        yield from self._text_batches(self._fetch(piece, wanted), columns, unread)

    def _fetch(self, piece: Piece, wanted: Iterable[Any]) -> Iterator[Record]:
        rows = piece.rows(set(wanted))
        self._rows_in_piece = rows.length
        with reading():
            yield from rows.rows()

    def _text_batches(
        self, records: Iterator[Record], columns: Sequence[Any], unread: UnreadColumns
    ) -> Iterator[Batch]:
        batch, size = Texts([], []), 0
        for number, record in enumerate(records, 1):
            self._rows_read = number
            if type(record) is Bare and len(record) == 1 and type(record.get("text")) is str:
                texts = [record["text"]]
            else:
                own = list(record) if isinstance(record, Bare) and not self._asked else columns
                texts, chats = _read_row(record, own, number)
                batch.chats.extend(chats)
                unread.watch(record)
            batch.texts.extend(filter(None, texts))
            size += sum(map(len, texts))
            if len(batch.texts) >= _BATCH_TEXTS or size >= _BATCH_CHARS:
                self.note(*unread.notes)
                yield batch
                batch, size = Texts([], []), 0
        self.note(*unread.notes)
        yield batch


def _is_empty(record: Record) -> bool:
    return all(map(is_missing, record.values()))


def _choose_columns(first: Sequence[Record]) -> list[Any]:
    forms = find_forms(first)
    if isinstance(first[0], Bare):
        return list(forms)
    if usual := find_usual_columns(first, forms, _TEXT_LAYOUTS):
        return list(usual)
    # Its first rows may be empty, or it may hold several texts a row.
    named = [name for name in forms if plain_name(name) in ("text", "content")]
    lone = named[0] if named else find_lone_column(first, forms, ("text", "texts", "messages"))
    if lone is not None:
        return [lone]
    usable = [name for name, form in forms.items() if form not in (None, "ids")]
    if not usable:
        raise InputError(f"None of the columns {quoted(forms, 12)} holds text.")
    message = f"Cannot tell which of the columns {quoted(usable, 12)} to read."
    if not any(isinstance(name, str) for name in usable):
        message += f" The first row has {quoted([first[0].get(name) for name in usable])}."
    advice = f"Name one or several, as in bench.read_corpus(data, columns={usable[-1]!r})."
    raise LayoutError(message, usable, advice)


def _read_row(record: Record, columns: Sequence[Any], number: int) -> Texts:
    present = [name for name in columns if name in record]
    if record and not present:
        raise InputError(
            f"Row {number:,} of the corpus has no column {quoted(columns)}: {quote(dict(record))}."
        )
    texts: list[str] = []
    is_chat = False
    for name in present:
        value = record[name]
        if form_of(name, value) == "messages":
            is_chat, value = True, _parse_if_printed(name, value, number)
        if (own := texts_in(value)) is None:
            raise InputError(f"Row {number:,} of the corpus holds no text: {quote(value)}.")
        texts += own
    if not is_chat:
        return Texts(texts, [])
    return Texts([*system_in(record, present[0]), *texts], _build_chats(record, present))


def _parse_if_printed(column: Any, value: Any, number: int) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return parse_pasted(f"The chat in row {number:,} of the corpus", value)
    except InputError:
        if plain_name(column) in CHAT_NAMES:
            raise
        return value  # It only starts as a chat does.


def _build_chats(record: Record, columns: Sequence[Any]) -> list[dict[str, Any]]:
    """The chats that `scan` makes of a row. One with no messages stands for a row that has none."""
    is_preference = [plain_name(name) for name in columns[-2:]] == ["chosen", "rejected"]
    try:
        prompt, answers = split_chat(record, columns, 2 if is_preference else 1)
        options = options_in(record, columns[0])
    except TokviewError:
        return [{"messages": []}]
    return [{**options, "messages": prompt + answer} for answer in answers]


def _count_batches(rows: Iterator[Record], words: Any, counts: Any) -> Iterator[Batch]:
    word, times, total = None, 0, 0
    while some := list(islice(rows, 10 * _BATCH_TEXTS)):
        batches: defaultdict[bool | None, Counter[str]] = defaultdict(Counter)
        for row in some:
            word = row.get(words)
            if not isinstance(word, str):
                raise InputError(f"A word must be a str, not {type(word).__name__}: {quote(word)}.")
            times = _read_count(word, row.get(counts))
            total += times
            opens = _read_opens(word, row[_OPENS]) if _OPENS in row else None
            # Where the table is exact, an empty word stands for a space at the end of a text.
            if times and (word or opens is False):
                batches[opens][word] += times
        yield from (WordCounts(batch, opens) for opens, batch in batches.items())
    if word in _TOTALS and times * 2 == total > 2:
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
    if not (isinstance(times, Real) and 0 <= float(times) <= MAX_WORD_COUNT and not times % 1):
        raise InputError(
            f"The count of {quote(word)} must be a whole number from 0 to {MAX_WORD_COUNT:,}, "
            f"not {quote(given)}."
        )
    return int(float(times))
