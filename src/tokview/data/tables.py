"""The rows of a table in text: CSV or TSV, with or without a header."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from tokview.core.errors import InputError, LayoutError
from tokview.core.phrases import quote, quoted
from tokview.data.cells import csv_engine, split_rows, table_error
from tokview.data.columns import is_known_name, is_number, plain_name
from tokview.data.rows import ROWS_TO_CHOOSE_BY, Record

_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 5
_NAME = re.compile(r"\s*(?:#|[^\W\d][\w.:/()#%-]{0,40}(?: [\w/()#%-]{1,20}){0,2})(?<!\.)\s*")
_BARE_NAME = re.compile(r"[^\W\d][\w.-]{0,40}(?<!\.)|Unnamed: 0|0")
_EXCEL_LINE = re.compile(r"sep=(.)\n?")


def find_delimiter(head: Sequence[str], suffix: str) -> str | None:
    """What parts the cells in the first lines of a file. None if they are no table."""
    lines = [line for line in head if line.strip()]
    if not lines:
        return None
    if excel := _EXCEL_LINE.fullmatch(lines[0]):
        return excel[1]
    tables = {delimiter: _try_splitting(lines, delimiter) for delimiter in _DELIMITERS}
    if suffix in (".csv", ".tsv"):
        return _choose_delimiter(tables, "\t" if suffix == ".tsv" else ",")
    for delimiter, rows in tables.items():
        if _is_export(rows, "".join(lines[1:2]), delimiter):
            return delimiter
    if sum("\t" in line.strip() for line in lines) * 2 > max(2, len(lines)):
        return "\t"
    is_one_column = is_known_name(lines[0]) and any(line.startswith('"') for line in lines)
    return "," if is_one_column else None


def _try_splitting(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    rows = list(islice(csv_engine().reader(lines, delimiter=delimiter), ROWS_TO_CHOOSE_BY))
    return rows[:-1] if len(rows) > 3 else rows  # The lines may end within the last one.


def _choose_delimiter(tables: dict[str, list[list[str]]], usual: str) -> str:
    for delimiter, rows in tables.items():
        header = rows[_count_title_rows(rows)]
        if len(header) > 1 and any(map(is_known_name, header)):
            return delimiter
    # Prose has commas, so any other sign that parts every row is the likelier delimiter.
    even = [delimiter for delimiter, rows in tables.items() if _is_even(rows)]
    return even[-1] if even and usual == "," else usual


def _is_even(rows: Sequence[list[str]]) -> bool:
    return len(rows[0]) > 1 and len(set(map(len, rows))) == 1


def _is_export(rows: Sequence[list[str]], second_line: str, delimiter: str) -> bool:
    """Whether a program wrote these rows. Prose and code have commas and semicolons too."""
    top, below = rows[0], rows[1:]
    if len(top) < 2 or not below:
        return False
    names = top[1:] if top[0] == "" and below[0][0] else top  # pandas' index has no name.
    if all(_BARE_NAME.fullmatch(name) for name in names):
        as_wide = sum(len(row) >= len(top) for row in below)
        if any(map(is_known_name, names)) and as_wide * 2 > len(below):
            return True
        has_quoted_cell = second_line.startswith('"') or f'{delimiter}"' in second_line
        if has_quoted_cell or (_is_even(rows) and len(below) > 1):
            return True
    # With no header, ids show it. A decimal comma is followed by more digits.
    is_numbered = all(row[0].isdigit() and re.match(r"[^\s\d]", "".join(row[1:2])) for row in rows)
    return is_numbered and _is_even(rows) and len(below) > 1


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


def _are_places(asked: Sequence[Any]) -> bool:
    """Columns that the user gives by number say that there is no header."""
    return bool(asked) and all(isinstance(name, int) for name in asked)


def _is_header(first: list[str], below: Sequence[list[str]], asked: Sequence[Any]) -> bool:
    """Whether the first row names the columns. In doubt it is data, so that no row is lost."""
    names = [cell.strip() for cell in first]
    if any(isinstance(name, str) and name in names for name in asked):
        return True
    numbered = names[1:] if names[0] == "" else names
    if numbered == list(map(str, range(len(numbered)))):  # As pandas names unnamed columns.
        return True
    if _are_places(asked):
        return False
    numbers = [at for at in _number_columns(below) if at < len(names)]
    is_known = any(map(is_known_name, names))
    if len(names) > 1 and numbers:
        # An empty first name is that of pandas' index.
        has_name = any((names[at] or at == 0) and not is_number(names[at]) for at in numbers)
        return has_name and (is_known or _are_names(names))
    if "text" in map(plain_name, names):
        return True
    # A label may be a word such as "question", but it stands beside a text, or comes again.
    others = [row for row in below if row != first]
    recurs = any(
        name and name in row[at : at + 1] for row in others for at, name in enumerate(first)
    )
    has_several = _count_filled(names) > 1 and bool(below)
    return (is_known or has_several) and _are_names(names) and not recurs


class Table:
    """Reads the lines of a file as rows. Without a header, the columns are named 0, 1 and so on."""

    def __init__(
        self, name: str, delimiter: str, asked: Sequence[Any], *, is_named_so: bool
    ) -> None:
        """`is_named_so` says that the file's name is that of a table."""
        self._name, self._delimiter, self._asked = name, delimiter, asked
        self._is_named_so = is_named_so
        self.notes: list[str] = []

    def read(self, head: Sequence[str], lines: Iterator[str]) -> Iterator[Record]:
        head = ["\n" if _EXCEL_LINE.fullmatch(line) else line for line in head[:1]] + list(head[1:])
        rows = (
            row
            for row in split_rows(self._name, head, lines, self._delimiter, self.notes)
            if _count_filled(row.cells)
        )
        first = list(islice(rows, ROWS_TO_CHOOSE_BY))
        if not first:
            return
        first = first[self._count_titles([row.cells for row in first]) :]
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

    def _count_titles(self, rows: Sequence[list[str]]) -> int:
        titles = _count_title_rows(rows)
        if not titles or not self._is_named_so or _are_places(self._asked):
            return 0
        if not _is_header(rows[titles], rows[titles + 1 :], self._asked):
            return 0
        if rows[0][0].startswith("```"):
            raise InputError(f"{self._name} starts with a code fence. Delete it, and the last one.")
        skipped = ["".join(row) for row in rows[:titles]]
        self.notes.append(f"Left out above the header of {self._name}: {quoted(skipped)}.")
        return titles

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
        may_be_header = any(map(is_known_name, top)) or (_are_names(top) and not self._asked)
        if may_be_header or not (self._is_named_so or self._asked):
            self.notes.append(
                f"{self._name} is read as a table with no header. Its first row is {quoted(top)}."
            )
        return list(range(len(top)))
