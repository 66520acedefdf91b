"""A CSV or TSV with a token column, as spreadsheets and people save them."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from tokview.core.errors import InputError
from tokview.core.phrases import quote, quoted
from tokview.core.state import FLAGS, Added
from tokview.importing.listing import (
    ROLE_HEADS,
    Listing,
    refuse_what_is_no_token,
    role_name,
    whole_number,
)

_DELIMITERS = ",;\t|"
_TOKEN_HEADS = ("token", "tokens", "content", "special token", "special_token")
_SPACE = " \t\xa0"
_HEADER_WITHIN = 20
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_NO_ROLE = ("", "-", "none", "null", "nan", "na", "n/a")
_TRUTH = dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)


class Header(NamedTuple):
    delimiter: str
    line: int
    cells: list[str]

    @property
    def is_our_export(self) -> bool:
        return self.cells[:5] == ["id", "token", "text", "kind", "roles"]


def _rows(name: str, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    in_quotes = {cell.replace('""', '"') for cell in _QUOTED.findall(text)}
    try:
        for cells in reader:
            # Spaces around a cell are padding, unless they are inside its quotes.
            cells = [cell if cell in in_quotes else cell.strip(_SPACE) for cell in cells]
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(
            f"{name}, line {reader.line_num}: {error}. A quote inside a token is written twice, "
            'and the whole cell goes in quotes: "a ""b"" c".'
        ) from None


def _find_header(name: str, text: str) -> Header | None:
    """The row that names a token column. With one column, any delimiter fits, so count cells."""
    found: list[Header] = []
    for delimiter in _DELIMITERS:
        with suppress(InputError):
            found += _possible_headers(name, text[:65536], delimiter)
    # A title such as "Tokens" above the header also looks like one, but has fewer names.
    return max(found, key=lambda header: sum(map(bool, header.cells)), default=None)


def _possible_headers(name: str, text: str, delimiter: str) -> Iterator[Header]:
    below_a_word = False
    for line, cells in islice(_rows(name, text, delimiter), _HEADER_WITHIN):
        if any(cell.startswith(("<", "[", ">>")) for cell in cells):
            return  # The tokens have begun, and one of them may well be <|content|>.
        names = [cell.lower().strip("# ") for cell in cells]
        is_lone = sum(map(bool, names)) == 1
        if any(cell in _TOKEN_HEADS for cell in names) and not (is_lone and below_a_word):
            yield Header(delimiter, line, names)
        below_a_word |= is_lone and "".join(cells).isalnum()


def is_table(name: str, text: str) -> bool:
    header = _find_header(name, text)
    return name.lower().endswith((".csv", ".tsv")) or (header is not None and len(header.cells) > 1)


def read_table(name: str, text: str) -> Listing:
    listing, header = Listing(name), _find_header(name, text) or _assumed_header(name, text)
    columns = {
        "token": _TOKEN_HEADS,
        "role": ROLE_HEADS,
        **{key: (key,) for key in ("id", *FLAGS)},
    }
    places = {key: _column(name, header, heads) for key, heads in columns.items()}
    for line, cells in _rows(name, text, header.delimiter):
        repeats_header = header.line and [cell.lower() for cell in cells] == header.cells
        if line <= header.line or repeats_header:
            continue
        if any(cells[len(header.cells) :]):
            raise InputError(
                f"{name}, line {line}: {quoted(cells)} is more cells than the header has. "
                f"Put a token that contains {quote(header.delimiter)} in double quotes."
            )
        cells += [""] * len(header.cells)
        row = {key: cells[at] for key, at in places.items() if at is not None and cells[at]}
        if header.is_our_export and "token" in row:
            row["token"] = row["token"].removeprefix("'")
            row["special"] = str(cells[header.cells.index("kind")] == "special")
        _add_row(listing, f"{name}, line {line}", row)
    if not header.is_our_export:
        refuse_what_is_no_token(listing, has_header=header.line > 0)
    return listing


def _add_row(listing: Listing, where: str, row: dict[str, str]) -> None:
    if "token" not in row:
        raise InputError(f"{where}: the token is empty. Put a token made of spaces in quotes.")
    flags = {flag: _TRUTH.get(row[flag].strip().lower()) for flag in FLAGS if flag in row}
    for flag, value in flags.items():
        if value is None:
            raise InputError(f"{where}: {flag} must be true or false, not {quote(row[flag])}.")
    flags.setdefault("normalized", flags.get("special") is False and not row["token"].isspace())
    token = Added(row["token"], **{flag: bool(value) for flag, value in flags.items()})
    listing.add(token)
    for role in _roles(row.get("role", "")):
        listing.add(token, role_name(role))
    if (id_ := whole_number(row.get("id"))) is not None:
        listing.ids[token.text] = id_


def _roles(cell: str) -> list[str]:
    """'start of audio' is one role; 'bos, eos' and 'bos_token eos_token' are two."""
    roles = map(str.strip, re.split(r"[,;]|(?<=_token)\s", cell, flags=re.IGNORECASE))
    return [role for role in roles if role.lower() not in _NO_ROLE]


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
