"""The rows of a table in text: CSV or TSV, with or without a header."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from tokview.core.errors import InputError, LayoutError
from tokview.core.phrases import quote, quote_all
from tokview.data.cells import load_csv_engine, make_table_error, split_records
from tokview.data.columns import is_known_name, is_number, normalize_name
from tokview.data.rows import ROWS_TO_CHOOSE_BY, Row

_DELIMITERS = ",;\t|"
_MOST_TITLES = 5
_NAME = re.compile(r"\s*(?:#|[^\W\d][\w.:/()#%-]{0,40}(?: [\w/()#%-]{1,20}){0,2})(?<!\.)\s*")
_BARE_NAME = re.compile(r"[^\W\d][\w.-]{0,40}(?<!\.)|Unnamed: 0|0")
_EXCEL_LINE = re.compile(r"sep=(.)\n?")


def find_delimiter(head: Sequence[str], suffix: str) -> str | None:
    """Finds what parts the cells in a file's first lines. Gives None if they are no table."""
    lines = [line for line in head if line.strip()]
    if not lines:
        return None
    if excel := _EXCEL_LINE.fullmatch(lines[0]):
        return excel[1]
    tables = {delimiter: _try_splitting(lines, delimiter) for delimiter in _DELIMITERS}
    if suffix in (".csv", ".tsv"):
        return _choose_delimiter(tables, "\t" if suffix == ".tsv" else ",")
    for delimiter, records in tables.items():
        if _is_export(records, "".join(lines[1:2]), delimiter):
            return delimiter
    tabbed = [line for line in lines if "\t" in line.strip()]
    if len(tabbed) > 1 and len(tabbed) * 2 > len(lines):
        return "\t"
    is_one_column = is_known_name(lines[0]) and any(line.startswith('"') for line in lines)
    return "," if is_one_column else None


def _try_splitting(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    records = list(islice(load_csv_engine().reader(lines, delimiter=delimiter), ROWS_TO_CHOOSE_BY))
    return records[:-1] if len(records) > 3 else records  # The lines may end within the last one.


def _choose_delimiter(tables: dict[str, list[list[str]]], usual: str) -> str:
    """Chooses the delimiter of a file that is named as a table, and so is one."""
    for delimiter, records in tables.items():
        header = records[_count_title_records(records)]
        if len(header) > 1 and any(map(is_known_name, header)):
            return delimiter
    # Prose has commas, so any other sign that parts every row is the likelier delimiter.
    even = [delimiter for delimiter, records in tables.items() if _is_even(records)]
    return even[-1] if even and usual == "," else usual


def _is_even(records: Sequence[list[str]]) -> bool:
    return len(records[0]) > 1 and len(set(map(len, records))) == 1


def _is_export(records: Sequence[list[str]], second_line: str, delimiter: str) -> bool:
    """Tells whether a program wrote these records. Prose and code have delimiters too."""
    top, *below = records
    if len(top) < 2 or not below:
        return False
    is_regular = _is_even(records) and len(below) > 1
    has_index = top[0] == "" and below[0][0] != ""  # pandas' index has no name.
    names = top[1:] if has_index else top
    if all(_BARE_NAME.fullmatch(name) for name in names):
        as_wide = [cells for cells in below if len(cells) >= len(top)]
        if any(map(is_known_name, names)) and len(as_wide) * 2 > len(below):
            return True
        has_quoted_cell = second_line.startswith('"') or f'{delimiter}"' in second_line
        if has_quoted_cell or is_regular:
            return True
    # With no header, only ids show that it is a table.
    return is_regular and all(map(_is_numbered_text, records))


def _is_numbered_text(cells: list[str]) -> bool:
    """Tells whether a text follows a number. A decimal comma is followed by more digits."""
    return cells[0].isdigit() and re.match(r"[^\s\d]", cells[1]) is not None


def _are_names(cells: Sequence[str]) -> bool:
    return all(_NAME.fullmatch(cell) for cell in cells if cell.strip())


def _find_number_columns(records: Sequence[list[str]]) -> list[int]:
    """Finds the places of the columns that hold only numbers."""
    found = []
    for place in range(max(map(len, records), default=0)):
        filled = [cells[place] for cells in records if place < len(cells) and cells[place].strip()]
        if filled and all(map(is_number, filled)):
            found.append(place)
    return found


def _count_filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _count_title_records(records: Sequence[list[str]]) -> int:
    """Counts the titles: records of one cell, above a header that has a known name."""
    for index, cells in enumerate(records[:_MOST_TITLES]):
        if _count_filled(cells) > 1 or any(map(is_known_name, cells)):
            is_header = len(cells) > 1 and _are_names(cells) and any(map(is_known_name, cells))
            return index if is_header else 0
    return 0


def _are_places(asked: Sequence[Any]) -> bool:
    """Tells whether the user gave the columns by number, which says that there is no header."""
    return bool(asked) and all(isinstance(name, int) for name in asked)


def _is_header(first: list[str], below: Sequence[list[str]], asked: Sequence[Any]) -> bool:
    """Tells whether the first record names the columns. In doubt it is data, so none is lost."""
    names = [cell.strip() for cell in first]
    if any(isinstance(name, str) and name in names for name in asked):
        return True
    numbered = names[1:] if names[0] == "" else names
    if numbered == list(map(str, range(len(numbered)))):  # As pandas names unnamed columns.
        return True
    if _are_places(asked):
        return False
    number_places = [place for place in _find_number_columns(below) if place < len(names)]
    is_known = any(map(is_known_name, names))
    if len(names) > 1 and number_places:
        names_numbers = any(_is_name_above_numbers(names, place) for place in number_places)
        return names_numbers and (is_known or _are_names(names))
    if "text" in map(normalize_name, names):
        return True
    # A label may be a word such as "question", but it stands beside a text, or comes again.
    has_several = _count_filled(names) > 1 and len(below) > 0
    return (is_known or has_several) and _are_names(names) and not _has_cell_again(first, below)


def _is_name_above_numbers(names: list[str], place: int) -> bool:
    if not names[place]:
        return place == 0  # An empty first name is that of pandas' index.
    return not is_number(names[place])


def _has_cell_again(first: list[str], below: Sequence[list[str]]) -> bool:
    """Tells whether a cell of the first record comes again in its column."""
    for cells in below:
        if cells == first:  # Files that were joined repeat their header.
            continue
        if any(name and name == cell for name, cell in zip(first, cells, strict=False)):
            return True
    return False


class Table:
    """Reads the lines of a file as rows. Without a header, the columns are named 0, 1 and so on."""

    def __init__(
        self, name: str, delimiter: str, asked: Sequence[Any], *, has_table_suffix: bool
    ) -> None:
        self._name = name
        self._delimiter = delimiter
        self._asked = asked
        self._has_table_suffix = has_table_suffix
        self.notes: list[str] = []

    def read(self, head: Sequence[str], lines: Iterator[str]) -> Iterator[Row]:
        """Yields the rows in the lines of `head`, and then in `lines`."""
        if head and _EXCEL_LINE.fullmatch(head[0]):
            head = ["\n", *head[1:]]  # A blank line in its place keeps the lines' numbers.
        all_records = split_records(self._name, head, lines, self._delimiter, self.notes)
        records = (record for record in all_records if _count_filled(record.cells))
        first = list(islice(records, ROWS_TO_CHOOSE_BY))
        if not first:
            return
        titles = self._count_titles([record.cells for record in first])
        first = first[titles:]
        top, *below = (record.cells for record in first)
        has_header = _is_header(top, below, self._asked)
        if has_header:
            names = self._name_columns(top)
            first = first[1:]
        else:
            names = self._name_by_place([top, *below])
        for line, cells in chain(first, records):
            if has_header and cells == top and len(top) > 1:
                continue  # Files that were joined repeat their header.
            if any(cells[len(names) :]):
                cause = f"{len(cells)} cells where the first row has {len(names)}"
                raise make_table_error(self._name, line, cause, self._delimiter)
            yield dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))

    def _count_titles(self, records: Sequence[list[str]]) -> int:
        """Counts the records above the header, and notes that they are left out."""
        titles = _count_title_records(records)
        if not titles or not self._has_table_suffix or _are_places(self._asked):
            return 0
        if not _is_header(records[titles], records[titles + 1 :], self._asked):
            return 0
        if records[0][0].startswith("```"):
            raise InputError(f"{self._name} starts with a code fence. Delete it, and the last one.")
        skipped = ["".join(cells) for cells in records[:titles]]
        self.notes.append(f"Left out above the header of {self._name}: {quote_all(skipped)}.")
        return titles

    def _name_columns(self, header: list[str]) -> list[Any]:
        names = [cell.strip() for cell in header]
        if twice := [name for name, times in Counter(names).items() if name and times > 1]:
            raise InputError(f"{self._name} has more than one column named {quote(twice[0])}.")
        # A column without a name, such as pandas' index, goes by its place.
        return [name or place for place, name in enumerate(names)]

    def _name_by_place(self, records: Sequence[list[str]]) -> list[Any]:
        """Names the columns 0, 1 and so on, with a note if the first record may be a header."""
        top = records[0]
        are_words = all(len(cells[0].split()) == 1 and not is_number(cells[0]) for cells in records)
        may_be_counts = len(top) == 2 and are_words and _find_number_columns(records) == [1]
        if may_be_counts and not self._asked:
            raise LayoutError(
                f"{self._name} has no header, and may hold words and "
                f"their counts: {quote_all(top)}.",
                [0, 1],
                "If so, pass columns=[0, 1]. To read the first column as texts, pass columns=0.",
            )
        may_be_header = any(map(is_known_name, top)) or (_are_names(top) and not self._asked)
        if may_be_header or not (self._has_table_suffix or self._asked):
            self.notes.append(
                f"{self._name} is read as a table with no header. "
                f"Its first row is {quote_all(top)}."
            )
        return list(range(len(top)))
