"""Splits the lines of a CSV or a TSV into cells."""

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


class Row(NamedTuple):
    line: int
    cells: list[str]


@cache
def csv_engine() -> Any:
    """A copy of Python's csv engine, because its limit on a cell's size is set for the module."""
    spec = importlib.util.find_spec("_csv")
    assert spec is not None and spec.loader is not None
    engine = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(engine)
    engine.field_size_limit(MAX_FILE_BYTES)
    return engine


def table_error(name: str, line: int, cause: str, delimiter: str) -> InputError:
    message = (
        f"{name}, line {line:,}: {cause}. In a table, a cell with a quote or {quote(delimiter)} in "
        "it goes in quotes, and a quote within those is written twice."
    )
    if name.startswith("part-"):
        message += """ Spark does that with .option("escape", '"')."""
    elif not re.search(r"\.[ct]sv", name, re.IGNORECASE):
        message += " If this is prose, end its name in .prose."
    return InputError(message)


def split_rows(
    name: str, head: Sequence[str], rest: Iterator[str], delimiter: str, notes: list[str]
) -> Iterator[Row]:
    """Yields the rows of `head` and then `rest`, and adds to `notes` what it had to assume."""
    filled = [line for line in head if line.strip()]
    lines = chain(head, rest)
    if delimiter == "\t":
        # A later row may show how the quotes of an earlier one are meant.
        trial = _TabbedFile(name, filled, [])
        with suppress(InputError):
            deque(trial.rows(iter(head)), maxlen=0)
        return _TabbedFile(name, filled, notes, trial.uses_quotes).rows(lines)
    top = "".join(filled[:1]).strip().rstrip(delimiter)
    is_padded = 0 < top.count(f"{delimiter} ") == top.count(delimiter)
    return _split_csv(name, lines, delimiter, is_padded)


def _split_csv(name: str, lines: Iterator[str], delimiter: str, is_padded: bool) -> Iterator[Row]:
    engine, line = csv_engine(), 1
    reader = engine.reader(lines, delimiter=delimiter, skipinitialspace=is_padded, strict=True)
    try:
        for cells in reader:
            yield Row(line, cells)
            line = reader.line_num + 1
    except engine.Error as error:
        raise table_error(name, line, str(error), delimiter) from None


def _split_at_tabs(line: str) -> list[str]:
    return line.removesuffix("\n").split("\t")


class _TabbedFile:
    """Some programs quote a TSV's cells as a CSV's. For others a quote is a letter like any."""

    def __init__(
        self, name: str, head: Sequence[str], notes: list[str], uses_quotes: bool | None = None
    ) -> None:
        self._name, self._notes = name, notes
        top = _split_at_tabs("".join(head[:1]))
        [(usual, _)] = Counter(line.count("\t") + 1 for line in head or [""]).most_common(1)
        self._width = len(top) if len(top) > 1 else usual  # A title may come first.
        texts = [cell for cell in top if not is_number(cell)]
        quotes_all = texts and all(len(cell) > 1 and cell[0] == '"' == cell[-1] for cell in texts)
        #: None until a row shows it.
        self.uses_quotes = uses_quotes
        self._quotes_all = bool(quotes_all)

    def rows(self, source: Iterator[str]) -> Iterator[Row]:
        # Lines that were read to look for a closing quote, and are rows of their own.
        put_back: deque[str] = deque()
        number = 1

        def next_line() -> str:
            return put_back.popleft() if put_back else next(source, "")

        while line := next_line():
            cells, used = _split_at_tabs(line), [line]
            if '"' in line and self.uses_quotes is not False:
                unquoted = self._unquote(used, iter(next_line, ""))
                if unquoted is not None and self._was_quoted(used, unquoted, number):
                    cells = unquoted
                else:
                    put_back.extendleft(reversed(used[1:]))
                    del used[1:]
            yield Row(number, cells)
            number += len(used)

    def _unquote(self, used: list[str], later: Iterator[str]) -> list[str] | None:
        """The row's cells if its quotes are well formed. Further lines go into `used`."""
        is_at_the_end = False

        def lines() -> Iterator[str]:
            nonlocal is_at_the_end
            yield used[0]
            for line in later:
                used.append(line)
                yield line
            is_at_the_end = True

        try:
            cells: list[str] = next(csv_engine().reader(lines(), delimiter="\t", strict=True))
        except csv_engine().Error:
            if not is_at_the_end:
                self._conclude(uses_quotes=False)
            return None
        return cells

    def _conclude(self, *, uses_quotes: bool) -> None:
        if self.uses_quotes is None:
            self.uses_quotes = uses_quotes

    def _was_quoted(self, used: list[str], unquoted: list[str], number: int) -> bool:
        rows = [_split_at_tabs(line) for line in used if line.strip()]
        if unquoted == rows[0]:  # The quote is inside a cell that has none around it.
            self._conclude(uses_quotes=False)
            return False
        changed = [cell for cell in unquoted if cell not in rows[0]]
        if any('"' in cell for cell in changed):
            self._conclude(uses_quotes=True)
        if self.uses_quotes or self._quotes_all:
            return True
        if len(used) == 1:
            needs_quotes = any(not cell or _NEEDS_QUOTES.intersection(cell) for cell in changed)
            return len(rows[0]) != self._width or (needs_quotes and len(unquoted) == self._width)
        return not self._are_rows(rows, number)

    def _are_rows(self, rows: list[list[str]], number: int) -> bool:
        """Whether the lines from an opening quote to a closing one are rows of their own."""
        if len(rows) == 1:
            return False
        if len(rows[0]) > 1 and is_number(rows[0][0]):
            return all(len(row) > 1 and is_number(row[0]) for row in rows)
        if not all(len(row) == self._width and row[0] for row in rows):
            return False
        doubt = f"{self._name}, line {number:,}: a quote opens here and closes on a later line"
        if self._width == 1:
            raise InputError(f"{doubt}, so this may be one text or several. Save it as JSON Lines.")
        if not self._notes:
            self._notes.append(f"{doubt}. Each line is read as a row of its own.")
        return True
