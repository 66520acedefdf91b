"""Tells which format a token file is in, and reads it."""

import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from tokview.core.decoding import Decoded
from tokview.core.errors import InputError
from tokview.core.files import check_not_lfs_start
from tokview.core.phrases import quoted
from tokview.importing.json_lists import is_json, read_json_listing
from tokview.importing.lines import read_lines
from tokview.importing.listing import Listing
from tokview.importing.token_tables import is_table, read_table


class TokenFormat(NamedTuple):
    #: Both take the file's name and its text.
    recognises: Callable[[str, str], bool]
    read: Callable[[str, str], Listing]


#: The first that recognises a file reads it.
_FORMATS = (
    TokenFormat(is_json, read_json_listing),
    TokenFormat(is_table, read_table),
    TokenFormat(lambda _name, _text: True, read_lines),
)


def read_listing(name: str, data: bytes, encoding: str | None = None) -> Listing:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{name} is a workbook or an archive. Save the sheet as CSV.")
    check_not_lfs_start(name, data)
    decoded = Decoded(name, [data], encoding)
    text = "".join(decoded).lstrip("\ufeff")
    listing = next(known for known in _FORMATS if known.recognises(name, text)).read(name, text)
    if not listing.tokens:
        raise InputError(f"{name} lists no tokens.")
    listing.encoding = decoded.encoding
    accented = [token for token in listing.tokens if not token.isascii()]
    if split := [token for token in accented if not unicodedata.is_normalized("NFC", token)]:
        listing.notes.append(
            f"Kept as written, though typed text (Unicode NFC) will not match: {quoted(split)}."
        )
    return listing
