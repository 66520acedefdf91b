"""Tells which format a token file is in and reads it. Plain lines are read here."""

import re
import unicodedata

from tokview.core.decoding import DecodedText
from tokview.core.errors import InputError
from tokview.core.files import check_not_lfs_start
from tokview.core.phrases import quote, quote_all
from tokview.core.state import Added
from tokview.edits.token_lists import parse_tokens
from tokview.importing.json_lists import is_json, read_json_listing
from tokview.importing.listing import BRACKETED, Listing, check_only_tokens
from tokview.importing.token_tables import is_table, read_table


def read_listing(name: str, data: bytes, encoding: str | None = None) -> Listing:
    """Decodes a token file, and reads it as JSON, as a table or as a token a line."""
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{name} is a workbook or an archive. Save the sheet as CSV.")
    check_not_lfs_start(name, data)
    decoded = DecodedText(name, [data], encoding)
    text = "".join(decoded).lstrip("\ufeff")
    if is_json(name, text):
        listing = read_json_listing(name, text)
    elif is_table(name, text):
        listing = read_table(name, text)
    else:
        listing = _read_lines(name, text)
    if not listing.tokens:
        raise InputError(f"{name} lists no tokens.")
    listing.encoding = decoded.encoding
    accented = [token for token in listing.tokens if not token.isascii()]
    not_nfc = [token for token in accented if not unicodedata.is_normalized("NFC", token)]
    if not_nfc:
        listing.notes.append(
            "Kept as written, though typed text (Unicode NFC) will "
            f"not match: {quote_all(not_nfc)}."
        )
    return listing


def _read_lines(name: str, text: str) -> Listing:
    text = re.sub(r"\r+\n?", "\n", text)
    for line in text.split("\n"):
        if "\t" in line.strip():
            raise InputError(
                f"{name} has a tab inside the line {quote(line)}. For columns, start the file "
                'with the header token and role; for a token with a tab, write it as "a\\tb".'
            )
    try:
        tokens = parse_tokens(text)
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None
    listing = Listing(name)
    for token in _drop_header(tokens):
        listing.add(Added(token))
    check_only_tokens(listing, has_header=False)
    return listing


def _drop_header(tokens: list[str]) -> list[str]:
    """Drops the line "token" and the titles above it, if only markers follow.

    Among ordinary words, "token" may be one of them.
    """
    first = [token.lower() for token in tokens[:20]]
    heads = [index for index, token in enumerate(first) if token in ("token", "tokens")]
    if not heads:
        return tokens
    above = tokens[: heads[-1]]
    below = tokens[heads[-1] + 1 :]
    if below and all(map(BRACKETED.fullmatch, below)) and not any(map(BRACKETED.fullmatch, above)):
        return below
    return tokens
