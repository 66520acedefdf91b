"""Reads a CSV or TSV with a token column, as spreadsheets and people save them."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from tokview.core.errors import InputError
from tokview.core.phrases import quote, quote_all
from tokview.core.state import FLAGS, Added
from tokview.importing.listing import (
    ROLE_HEADS,
    Listing,
    check_only_tokens,
    has_table_suffix,
    parse_id,
    to_role_name,
)

_DELIMITERS = ",;\t|"
_TOKEN_HEADS = ("token", "tokens", "content", "special token", "special_token")
#: What the header may call each column that is read.
_HEADS = {"token": _TOKEN_HEADS, "role": ROLE_HEADS} | {key: (key,) for key in ("id", *FLAGS)}
_SPACE = " \t\xa0"
_HEADER_WITHIN = 20
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_NO_ROLE = ("", "-", "none", "null", "nan", "na", "n/a")
_TRUTH = dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)


class Header(NamedTuple):
    """The record that names the columns."""

    delimiter: str
    #: 0 for a header that is only assumed.
    line: int
    cells: list[str]

    @property
    def is_our_export(self) -> bool:
        """Whether it is that of the vocabulary table which tokview writes."""
        return self.cells[:5] == ["id", "token", "text", "kind", "roles"]


def _read_records(name: str, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yields the number of each record's last line, with its cells. Blank ones are skipped."""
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
    """Finds the record that names a token column, trying each delimiter."""
    found: list[Header] = []
    for delimiter in _DELIMITERS:
        with suppress(InputError):
            found += _list_possible_headers(name, text[:65536], delimiter)
    # A title such as "Tokens" above the header also looks like one, but has fewer names.
    return max(found, key=lambda header: _count_filled(header.cells), default=None)


def _list_possible_headers(name: str, text: str, delimiter: str) -> Iterator[Header]:
    """Yields the records above the tokens that name a token column."""
    below_a_word = False
    for line, cells in islice(_read_records(name, text, delimiter), _HEADER_WITHIN):
        if any(cell.startswith(("<", "[", ">>")) for cell in cells):
            return  # The tokens have begun, and one of them may well be <|content|>.
        names = [cell.lower().strip("# ") for cell in cells]
        is_lone = _count_filled(names) == 1
        is_in_a_word_list = is_lone and below_a_word  # There, "token" is one of the words.
        if any(cell in _TOKEN_HEADS for cell in names) and not is_in_a_word_list:
            yield Header(delimiter, line, names)
        if is_lone and "".join(cells).isalnum():
            below_a_word = True


def _count_filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def is_table(name: str, text: str) -> bool:
    """Tells whether a file is named as a table, or has a header with several columns."""
    if has_table_suffix(name):
        return True
    header = _find_header(name, text)
    return header is not None and len(header.cells) > 1


def read_table(name: str, text: str) -> Listing:
    """Reads a token from each record, with its role, id and flags."""
    listing = Listing(name)
    header = _find_header(name, text) or _assume_header(name, text)
    has_header = header.line > 0
    places = _find_columns(name, header)
    for line, cells in _read_records(name, text, header.delimiter):
        repeats_header = has_header and [cell.lower() for cell in cells] == header.cells
        if line <= header.line or repeats_header:
            continue
        if any(cells[len(header.cells) :]):
            raise InputError(
                f"{name}, line {line}: {quote_all(cells)} is more cells than the header has. "
                f"Put a token that contains {quote(header.delimiter)} in double quotes."
            )
        cells += [""] * len(header.cells)
        record = {key: cells[place] for key, place in places.items() if cells[place]}
        if header.is_our_export and "token" in record:
            record["token"] = record["token"].removeprefix("'")
            record["special"] = str(cells[header.cells.index("kind")] == "special")
        _add_record(listing, f"{name}, line {line}", record)
    if not header.is_our_export:
        check_only_tokens(listing, has_header=has_header)
    return listing


def _add_record(listing: Listing, where: str, record: dict[str, str]) -> None:
    if "token" not in record:
        raise InputError(f"{where}: the token is empty. Put a token made of spaces in quotes.")
    flags = {flag: _parse_flag(where, flag, record[flag]) for flag in FLAGS if flag in record}
    is_plain = flags.get("special") is False
    flags.setdefault("normalized", is_plain and not record["token"].isspace())
    token = Added(record["token"], **flags)
    listing.add(token)
    for role in _split_roles(record.get("role", "")):
        listing.add(token, to_role_name(role))
    if (id_ := parse_id(record.get("id"))) is not None:
        listing.ids[token.text] = id_


def _parse_flag(where: str, flag: str, cell: str) -> bool:
    value = _TRUTH.get(cell.strip().lower())
    if value is None:
        raise InputError(f"{where}: {flag} must be true or false, not {quote(cell)}.")
    return value


def _split_roles(cell: str) -> list[str]:
    """Splits a cell into roles. 'start of audio' is one; 'bos, eos' and 'a_token b' are two."""
    roles = map(str.strip, re.split(r"[,;]|(?<=_token)\s", cell, flags=re.IGNORECASE))
    return [role for role in roles if role.lower() not in _NO_ROLE]


def _find_columns(name: str, header: Header) -> dict[str, int]:
    """Finds the place of each column of `_HEADS` that the header has."""
    places = {}
    for key, heads in _HEADS.items():
        found = [place for place, cell in enumerate(header.cells) if cell in heads]
        if len(found) > 1:
            raise InputError(f"{name}, line {header.line}: more than one column is a {key} column.")
        if found:
            places[key] = found[0]
    return places


def _assume_header(name: str, text: str) -> Header:
    """Assumes a header where that is safe: for tokens alone, or with their *_token roles."""
    for delimiter in "\t,;":
        if delimiter not in text:
            continue
        records = [cells for _, cells in _read_records(name, text, delimiter)]
        wide = [cells for cells in records if any(cells[1:])]
        if wide:
            if all(cells[1].lower().endswith("_token") and not any(cells[2:]) for cells in wide):
                return Header(delimiter, 0, ["token", "role"])
            raise InputError(
                f"{name} has several columns, such as {quote_all(wide[0])}, but no header row that "
                "says which is the token. Start it with a row such as: token,role"
            )
        if any(len(cells) > 1 for cells in records):
            return Header(delimiter, 0, ["token", "role"])
    return Header(",", 0, ["token"])
