"""Tells which format a token file is in and reads it. Plain lines are read here."""

import re
import unicodedata

from tokview.core.decoding import Decoded
from tokview.core.errors import InputError
from tokview.core.files import check_not_lfs_start
from tokview.core.phrases import quote, quoted
from tokview.core.state import Added
from tokview.edits.token_lists import parse_tokens
from tokview.importing.json_lists import is_json, read_json_listing
from tokview.importing.listing import BRACKETED, Listing, refuse_what_is_no_token
from tokview.importing.token_tables import is_table, read_table


def read_listing(name: str, data: bytes, encoding: str | None = None) -> Listing:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{name} is a workbook or an archive. Save the sheet as CSV.")
    check_not_lfs_start(name, data)
    decoded = Decoded(name, [data], encoding)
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
    if split := [token for token in accented if not unicodedata.is_normalized("NFC", token)]:
        listing.notes.append(
            f"Kept as written, though typed text (Unicode NFC) will not match: {quoted(split)}."
        )
    return listing


def _read_lines(name: str, text: str) -> Listing:
    text = re.sub(r"\r+\n?", "\n", text)
    if tabbed := next((line for line in text.split("\n") if "\t" in line.strip()), None):
        raise InputError(
            f"{name} has a tab inside the line {quote(tabbed)}. For columns, start the file with "
            'the header token and role; for a token with a tab, write it as "a\\tb".'
        )
    try:
        listing, tokens = Listing(name), parse_tokens(text)
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None
    # A header is dropped only above markers; among ordinary words, "token" may be one of them.
    heads = [at for at, token in enumerate(tokens[:20]) if token.lower() in ("token", "tokens")]
    if heads and all(BRACKETED.fullmatch(token) for token in tokens[heads[-1] + 1 :]):
        above = tokens[: heads[-1]]
        if tokens[heads[-1] + 1 :] and not any(map(BRACKETED.fullmatch, above)):
            tokens = tokens[heads[-1] + 1 :]
    for token in tokens:
        listing.add(Added(token))
    refuse_what_is_no_token(listing, has_header=False)
    return listing
