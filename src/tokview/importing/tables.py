"""A CSV or TSV with a token column, as spreadsheets and people save them."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from tokview.errors import InputError
from tokview.hf.state import Added
from tokview.importing.listing import Listing, role_name
from tokview.phrases import quote, quoted

_DELIMITERS = ",;\t|"
_TOKEN_HEADS = ("token", "tokens", "content", "special token", "special_token")
_ROLE_HEADS = ("role", "roles")
_SPACE = " \t\xa0"
_HEADER_WITHIN = 20


class Header(NamedTuple):
    delimiter: str
    line: int
    cells: list[str]


def _rows(name: str, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    try:
        for cells in reader:
            # A cell that is nothing but a line break is a token; spaces around a token are not.
            cells = [cell.strip(_SPACE) for cell in cells]
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(
            f"{name}, line {reader.line_num}: {error}. A quote inside a token is written twice, "
            'and the whole cell goes in quotes: "a ""b"" c".'
        ) from None


def find_header(name: str, text: str) -> Header | None:
    """The row that names a token column. With one column, any delimiter fits, so count cells."""
    found = []
    for delimiter in _DELIMITERS:
        try:
            for line, cells in islice(_rows(name, text[:65536], delimiter), _HEADER_WITHIN):
                names = [cell.lower().lstrip("# ") for cell in cells]
                if any(cell in _TOKEN_HEADS for cell in names):
                    found.append(Header(delimiter, line, names))
        except InputError:
            continue
    # A title such as "Tokens" above the header also looks like one, but has fewer names.
    return max(found, key=lambda header: sum(map(bool, header.cells)), default=None)


def read_table(name: str, text: str, header: Header | None) -> Listing:
    listing = Listing(name)
    header = header or _assumed_header(name, text)
    token_at = _column(name, header, _TOKEN_HEADS)
    role_at = _column(name, header, _ROLE_HEADS)
    assert token_at is not None
    for line, cells in _rows(name, text, header.delimiter):
        if line <= header.line or [cell.lower() for cell in cells] == header.cells:
            continue
        if any(cells[len(header.cells) :]):
            raise InputError(
                f"{name}, line {line}: {quoted(cells)} is more cells than the header has. "
                f"Put a token that contains {quote(header.delimiter)} in double quotes."
            )
        cells += [""] * len(header.cells)
        token, roles = cells[token_at], "" if role_at is None else cells[role_at]
        if not token:
            raise InputError(
                f"{name}, line {line}: the token is empty. For a token made of spaces, use a "
                "JSON list."
            )
        listing.add(Added(token))
        for role in _roles(roles):
            listing.add(Added(token), role_name(role))
    return listing


def _roles(cell: str) -> list[str]:
    """Several may share a cell; 'pad token' is one."""
    cell = re.sub(r"\s+token\b", "_token", cell, flags=re.IGNORECASE)
    return [
        r
        for r in re.split(r"[\s,;]+", cell)
        if r.lower() not in ("", "-", "none", "null", "nan", "na", "n/a")
    ]


def _column(name: str, header: Header, heads: tuple[str, ...]) -> int | None:
    found = [at for at, cell in enumerate(header.cells) if cell in heads]
    if len(found) > 1:
        raise InputError(
            f"{name}, line {header.line}: more than one column is a {heads[0]} column."
        )
    return found[0] if found else None


def _assumed_header(name: str, text: str) -> Header:
    """Without a header only two layouts are safe: tokens alone, or tokens and *_token roles."""
    for delimiter in "\t,;":
        rows = [cells for _, cells in _rows(name, text, delimiter)] if delimiter in text else []
        if wide := [cells for cells in rows if any(cells[1:])]:
            if all(cells[1].lower().endswith("_token") and not any(cells[2:]) for cells in wide):
                return Header(delimiter, 0, ["token", "role"])
            raise InputError(
                f"{name} has several columns, such as {quoted(wide[0])}, but no header row that "
                "says which is the token. Start it with a row such as: token,role"
            )
        if any(len(cells) > 1 for cells in rows):
            return Header(delimiter, 0, ["token", "role"])
    return Header(",", 0, ["token"])
