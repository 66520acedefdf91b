"""The rows of a table in text: CSV or TSV, with or without a header."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from tokview.core.errors import InputError, LayoutError
from tokview.core.phrases import quote, quoted
from tokview.data.cells import csv_engine, split_rows, table_error
from tokview.data.columns import is_known_name, is_number
from tokview.data.rows import ROWS_TO_CHOOSE_BY, Record

_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 5
_NAME = re.compile(r"\s*(?:#|[^\W\d][\w.:/()#%-]{0,40}(?: [\w/()#%-]{1,20}){0,2})(?<!\.)\s*")
_EXCEL_LINE = re.compile(r"sep=(.)\n?")


def find_delimiter(head: Sequence[str], suffix: str) -> str | None:
    """What parts the cells in the first lines of a file. None if they are no table."""
    lines = [line for line in head if line.strip()]
    if not lines:
        return None
    if excel := _EXCEL_LINE.fullmatch(lines[0]):
        return excel[1]
    tables = {delimiter: _try_splitting(lines, delimiter) for delimiter in _DELIMITERS}
    tables = {delimiter: rows for delimiter, rows in tables.items() if rows}
    for delimiter, rows in tables.items():
        header = rows[_count_title_rows(rows)]
        is_named = len(header) > 1 and any(map(is_known_name, header))
        if is_named and (suffix in (".csv", ".tsv") or _is_named_table(rows, header)):
            return delimiter
    has_tabs = sum("\t" in line.strip() for line in lines) * 2 > max(2, len(lines))
    if suffix == ".tsv" or (has_tabs and suffix != ".csv"):
        return "\t"
    even = [delimiter for delimiter, rows in tables.items() if _is_even(rows)]
    if suffix == ".csv":
        # Prose has commas, so any other sign that parts every row is the likelier delimiter.
        return even[-1] if even else ","
    return next((delimiter for delimiter in even if _is_export(tables[delimiter])), None)


def _try_splitting(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    return list(islice(csv_engine().reader(lines, delimiter=delimiter), ROWS_TO_CHOOSE_BY))


def _is_even(rows: Sequence[list[str]]) -> bool:
    return len(rows[0]) > 1 and len(set(map(len, rows))) == 1


def _is_named_table(rows: Sequence[list[str]], header: list[str]) -> bool:
    """A sentence can have a column's name between two commas too."""
    as_wide = sum(len(row) >= len(header) for row in rows)
    is_spaced = any(cell.startswith(" ") for cell in header)
    if is_spaced and not (all(map(is_known_name, header)) or _number_columns(rows[1:])):
        return False
    return _are_names(header) and as_wide * 2 > max(2, len(rows))


def _is_export(rows: Sequence[list[str]]) -> bool:
    """Programs put no space after a delimiter, and give a table names or a column of numbers."""
    is_spaced = any(cell.startswith(" ") for cell in rows[0])
    return (
        len(rows) > 2 and not is_spaced and bool(_number_columns(rows[1:]) or _are_names(rows[0]))
    )


def _are_names(cells: Sequence[str]) -> bool:
    return all(_NAME.fullmatch(cell) for cell in cells if cell.strip())


def _number_columns(rows: Sequence[list[str]]) -> list[int]:
    found = []
    for at in range(max(map(len, rows), default=0)):
        filled = [row[at] for row in rows if at < len(row) and row[at].strip()]
        if filled and all(map(is_number, filled)):
            found.append(at)
    return found


def _count_filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _count_title_rows(rows: Sequence[list[str]]) -> int:
    """A title has one cell, above a header with several of which one has a known name."""
    for at, cells in enumerate(rows[:_MOST_TITLE_ROWS]):
        if _count_filled(cells) > 1 or any(map(is_known_name, cells)):
            is_header = len(cells) > 1 and _are_names(cells) and any(map(is_known_name, cells))
            return at if is_header else 0
    return 0


def _is_header(first: list[str], below: Sequence[list[str]], asked: Sequence[Any]) -> bool:
    """Whether the first row names the columns. In doubt it is data, so that no row is lost."""
    names = [cell.strip() for cell in first]
    if any(isinstance(name, str) and name in names for name in asked):
        return True
    numbered = names[1:] if names[0] == "" else names
    if numbered == list(map(str, range(len(numbered)))):  # As pandas names unnamed columns.
        return True
    if asked and all(isinstance(name, int) for name in asked):
        return False
    numbers = [at for at in _number_columns(below) if at < len(names)]
    is_known = any(map(is_known_name, names))
    if len(names) > 1 and numbers:
        # An empty first name is that of pandas' index.
        has_name = any((names[at] or at == 0) and not is_number(names[at]) for at in numbers)
        return has_name and (is_known or _are_names(names))
    if is_known:
        return True
    recurs = any(row[at] == first[at] for row in below for at in range(min(len(row), len(first))))
    return _count_filled(names) > 1 and _are_names(names) and not recurs and bool(below)


class Table:
    """Reads the lines of a file as rows. Without a header, the columns are named 0, 1 and so on."""

    def __init__(self, name: str, delimiter: str, asked: Sequence[Any]) -> None:
        self._name, self._delimiter, self._asked = name, delimiter, asked
        self.notes: list[str] = []

    def read(self, head: Sequence[str], lines: Iterator[str]) -> Iterator[Record]:
        head = ["\n" if _EXCEL_LINE.fullmatch(line) else line for line in head[:1]] + list(head[1:])
        rows = (
            row
            for row in split_rows(self._name, head, lines, self._delimiter)
            if _count_filled(row.cells)
        )
        first = list(islice(rows, ROWS_TO_CHOOSE_BY))
        if not first:
            return
        titles = _count_title_rows([row.cells for row in first])
        if titles and first[0].cells[0].startswith("```"):
            raise InputError(f"{self._name} starts with a code fence. Delete it, and the last one.")
        first = first[titles:]
        top, *below = (row.cells for row in first)
        has_header = _is_header(top, below, self._asked)
        names = self._name_columns(top) if has_header else self._name_by_place([top, *below])
        for line, cells in chain(first[has_header:], rows):
            if has_header and cells == top and len(top) > 1:
                continue  # Files that were joined repeat their header.
            if any(cells[len(names) :]):
                cause = f"{len(cells)} cells where the first row has {len(names)}"
                raise table_error(self._name, line, cause, self._delimiter)
            yield dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))

    def _name_columns(self, header: list[str]) -> list[Any]:
        names = [cell.strip() for cell in header]
        if twice := [name for name, times in Counter(names).items() if name and times > 1]:
            raise InputError(f"{self._name} has more than one column named {quote(twice[0])}.")
        # A column without a name, such as pandas' index, goes by its place.
        return [name or at for at, name in enumerate(names)]

    def _name_by_place(self, rows: Sequence[list[str]]) -> list[Any]:
        top = rows[0]
        are_words = all(len(row[0].split()) == 1 and not is_number(row[0]) for row in rows)
        if not self._asked and len(top) == 2 and are_words and _number_columns(rows) == [1]:
            raise LayoutError(
                f"{self._name} has no header, and may hold words and their counts: {quoted(top)}.",
                [0, 1],
                "If so, pass columns=[0, 1]. To read the first column as texts, pass columns=0.",
            )
        if not self._asked and _are_names(top):
            self.notes.append(
                f"{self._name} seems to have no header, so its first row, {quoted(top)}, is data."
            )
        return list(range(len(top)))
