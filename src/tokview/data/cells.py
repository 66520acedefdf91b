"""Splits the lines of a CSV or a TSV into cells."""

import importlib.util
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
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
    name: str, head: Sequence[str], rest: Iterator[str], delimiter: str
) -> Iterator[Row]:
    filled = [line for line in head if line.strip()]
    lines = chain(head, rest)
    if delimiter == "\t":
        return _TabbedFile(name, lines, filled).rows()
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

    def __init__(self, name: str, lines: Iterator[str], head: Sequence[str]) -> None:
        self._name, self._lines = name, lines
        #: Lines that were read to look for a closing quote, and are rows of their own.
        self._put_back: deque[str] = deque()
        top = _split_at_tabs("".join(head[:1]))
        [(usual, _)] = Counter(line.count("\t") + 1 for line in head or [""]).most_common(1)
        self._width = len(top) if len(top) > 1 else usual  # A title may come first.
        #: None until a row shows it.
        self._uses_quotes: bool | None = None
        if all(is_number(cell) or (len(cell) > 1 and cell[0] == '"' == cell[-1]) for cell in top):
            self._uses_quotes = True

    def rows(self) -> Iterator[Row]:
        number = 1
        while line := self._next_line():
            cells, used = _split_at_tabs(line), [line]
            if '"' in line and self._uses_quotes is not False:
                unquoted = self._unquote(used)
                if unquoted is not None and self._was_quoted(used, unquoted, number):
                    cells = unquoted
                else:
                    self._put_back.extendleft(reversed(used[1:]))
                    del used[1:]
                    if self._uses_quotes is None and unquoted in (None, cells):
                        self._uses_quotes = False
            yield Row(number, cells)
            number += len(used)

    def _next_line(self) -> str:
        return self._put_back.popleft() if self._put_back else next(self._lines, "")

    def _unquote(self, used: list[str]) -> list[str] | None:
        """The row's cells if its quotes are well formed. Further lines go into `used`."""

        def lines() -> Iterator[str]:
            yield used[0]
            while line := self._next_line():
                used.append(line)
                yield line

        try:
            cells: list[str] = next(csv_engine().reader(lines(), delimiter="\t", strict=True))
        except csv_engine().Error:
            return None
        return cells

    def _was_quoted(self, used: list[str], unquoted: list[str], number: int) -> bool:
        rows = [_split_at_tabs(line) for line in used if line.strip()]
        if unquoted == rows[0]:
            return False
        if self._uses_quotes:
            return True
        changed = [cell for cell in unquoted if cell not in rows[0]]
        if any('"' in cell for cell in changed):
            self._uses_quotes = True
            return True
        if not all(len(row) == self._width for row in rows):
            return True
        if len(rows) == 1:
            needs_quotes = any(not cell or _NEEDS_QUOTES.intersection(cell) for cell in changed)
            return needs_quotes and len(unquoted) == self._width
        if self._width == 1:
            raise InputError(
                f"{self._name}, line {number:,}: a quote opens here and closes {len(used) - 1:,} "
                "lines on, so this may be one text or several. Save the texts as JSON Lines."
            )
        # Each line is a row of its own if each starts as the first does, with an id or without.
        return not all(row[0] and is_number(row[0]) == is_number(rows[0][0]) for row in rows)
