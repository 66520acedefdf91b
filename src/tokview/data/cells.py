"""Splits the lines of a CSV or a TSV into records of cells."""

import importlib.util
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

from tokview.core.errors import InputError
from tokview.core.limits import MAX_FILE_BYTES
from tokview.core.phrases import quote
from tokview.data.columns import is_number

#: What makes a program put a TSV cell in quotes. Excel counts its list separators too.
_NEEDS_QUOTES = frozenset('"\t\n,;')


class CsvRecord(NamedTuple):
    #: The number of the line on which it starts.
    line: int
    cells: list[str]


@cache
def load_csv_engine() -> Any:
    """Loads a private copy of Python's csv engine.

    The limit on a cell's size is set for the whole module, and the user's must stay as it is.
    """
    spec = importlib.util.find_spec("_csv")
    assert spec is not None and spec.loader is not None
    engine = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(engine)
    engine.field_size_limit(MAX_FILE_BYTES)
    return engine


def make_table_error(name: str, line: int, cause: str, delimiter: str) -> InputError:
    """Makes the error for a malformed line, with advice that suits the file's name."""
    message = (
        f"{name}, line {line:,}: {cause}. In a table, a cell with a quote or {quote(delimiter)} in "
        "it goes in quotes, and a quote within those is written twice."
    )
    if name.startswith("part-"):
        message += """ Spark does that with .option("escape", '"')."""
    elif not re.search(r"\.[ct]sv", name, re.IGNORECASE):
        message += " If this is prose, end its name in .prose."
    return InputError(message)


def split_records(
    name: str, head: Sequence[str], rest: Iterator[str], delimiter: str, notes: list[str]
) -> Iterator[CsvRecord]:
    """Yields the records of `head` and then `rest`, and adds to `notes` what it had to assume."""
    filled = [line for line in head if line.strip()]
    lines = chain(head, rest)
    if delimiter == "\t":
        uses_quotes = _detect_quoting(name, head, filled)
        return _TabbedFile(name, filled, notes, uses_quotes).split(lines)
    first_line = "".join(filled[:1]).strip().rstrip(delimiter)
    delimiters = first_line.count(delimiter)
    is_padded = delimiters > 0 and first_line.count(f"{delimiter} ") == delimiters
    return _split_csv(name, lines, delimiter, is_padded)


def _detect_quoting(name: str, head: Sequence[str], filled: Sequence[str]) -> bool | None:
    """Finds out whether a TSV quotes its cells. Gives None if its first lines do not show it.

    A later record may show how the quotes of an earlier one are meant, so this reads ahead.
    """
    file = _TabbedFile(name, filled, notes=[])
    with suppress(InputError):
        for _ in file.split(iter(head)):
            if file.uses_quotes is not None:
                break
    return file.uses_quotes


def _split_csv(
    name: str, lines: Iterator[str], delimiter: str, is_padded: bool
) -> Iterator[CsvRecord]:
    engine = load_csv_engine()
    line = 1
    reader = engine.reader(lines, delimiter=delimiter, skipinitialspace=is_padded, strict=True)
    try:
        for cells in reader:
            yield CsvRecord(line, cells)
            line = reader.line_num + 1
    except engine.Error as error:
        raise make_table_error(name, line, str(error), delimiter) from None


def _split_at_tabs(line: str) -> list[str]:
    return line.removesuffix("\n").split("\t")


class _TabbedFile:
    """A TSV. Some programs quote its cells as a CSV's; for others a quote is a letter like any."""

    def __init__(
        self, name: str, head: Sequence[str], notes: list[str], uses_quotes: bool | None = None
    ) -> None:
        self._name = name
        self._notes = notes
        #: None until a record shows it.
        self.uses_quotes = uses_quotes
        first_cells = _split_at_tabs("".join(head[:1]))
        widths = Counter(line.count("\t") + 1 for line in head or [""])
        [(usual_width, _)] = widths.most_common(1)
        # A first line of one cell may be a title.
        self._width = len(first_cells) if len(first_cells) > 1 else usual_width
        texts = [cell for cell in first_cells if not is_number(cell)]
        self._quotes_every_text = bool(texts) and all(map(_is_in_quotes, texts))

    def split(self, lines: Iterator[str]) -> Iterator[CsvRecord]:
        """Yields the records, of which one in quotes may take several lines."""
        # Lines that were read to look for a closing quote, and are records of their own.
        put_back: deque[str] = deque()
        number = 1

        def next_line() -> str:
            return put_back.popleft() if put_back else next(lines, "")

        while line := next_line():
            cells = _split_at_tabs(line)
            used = [line]
            if '"' in line and self.uses_quotes is not False:
                unquoted = self._unquote(used, iter(next_line, ""))
                if unquoted is not None and self._was_quoted(used, unquoted, number):
                    cells = unquoted
                else:
                    put_back.extendleft(reversed(used[1:]))
                    del used[1:]
            yield CsvRecord(number, cells)
            number += len(used)

    def _unquote(self, used: list[str], later: Iterator[str]) -> list[str] | None:
        """Reads a record as a quoted one, or gives None if its quotes are malformed.

        `used` holds its first line, and gets each further line that is taken from `later`.
        """
        is_at_the_end = False

        def feed_lines() -> Iterator[str]:
            nonlocal is_at_the_end
            yield used[0]
            for line in later:
                used.append(line)
                yield line
            is_at_the_end = True

        try:
            cells: list[str] = next(
                load_csv_engine().reader(feed_lines(), delimiter="\t", strict=True)
            )
        except load_csv_engine().Error:
            if not is_at_the_end:
                self._conclude(uses_quotes=False)
            return None
        return cells

    def _conclude(self, *, uses_quotes: bool) -> None:
        """Notes how the file uses quotes, unless an earlier record has shown it."""
        if self.uses_quotes is None:
            self.uses_quotes = uses_quotes

    def _was_quoted(self, used: list[str], unquoted: list[str], number: int) -> bool:
        """Tells whether a program put the quotes in the lines `used`, and they are not text."""
        raw_lines = [_split_at_tabs(line) for line in used if line.strip()]
        raw_cells = raw_lines[0]
        if unquoted == raw_cells:  # The quote is inside a cell that has none around it.
            self._conclude(uses_quotes=False)
            return False
        changed = [cell for cell in unquoted if cell not in raw_cells]
        if any('"' in cell for cell in changed):  # Only a program doubles a quote.
            self._conclude(uses_quotes=True)
        if self.uses_quotes or self._quotes_every_text:
            return True
        if len(used) > 1:
            return not self._are_separate_records(raw_lines, number)
        if len(raw_cells) != self._width:
            return True
        needs_quotes = any(not cell or _NEEDS_QUOTES.intersection(cell) for cell in changed)
        return needs_quotes and len(unquoted) == self._width

    def _are_separate_records(self, lines: list[list[str]], number: int) -> bool:
        """Tells whether each line from an opening quote to a closing one is a record."""
        if len(lines) == 1:
            return False
        if _starts_with_an_id(lines[0]):
            return all(map(_starts_with_an_id, lines))
        if not all(len(cells) == self._width and cells[0] for cells in lines):
            return False
        doubt = f"{self._name}, line {number:,}: a quote opens here and closes on a later line"
        if self._width == 1:
            raise InputError(f"{doubt}, so this may be one text or several. Save it as JSON Lines.")
        if not self._notes:
            self._notes.append(f"{doubt}. Each line is read as a row of its own.")
        return True


def _is_in_quotes(cell: str) -> bool:
    return len(cell) > 1 and cell.startswith('"') and cell.endswith('"')


def _starts_with_an_id(cells: list[str]) -> bool:
    return len(cells) > 1 and is_number(cells[0])
