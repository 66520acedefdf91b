"""Tells which format a token file is in, and reads it."""

import re
import unicodedata
from pathlib import PurePath

from tokview.core.errors import InputError
from tokview.core.files import decode_text, parse_json
from tokview.core.phrases import quote, quoted
from tokview.core.state import Added
from tokview.edits.token_lists import parse_tokens
from tokview.importing.json_lists import read_json_listing
from tokview.importing.listing import Listing
from tokview.importing.tables import ROLE_HEADS, find_header, read_table

_STARTS_AS_JSON = re.compile(r'\s*(\[\s*["{]|\{\s*")')
_MARKER = re.compile(r"[<\[].*[>\]]|>>.*<<", re.DOTALL)


def read_listing(name: str, data: bytes) -> Listing:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{name} is a workbook or an archive. Save the sheet as CSV.")
    text, encoding = decode_text(name, data)
    suffix = PurePath(name).suffix.lower()
    if suffix == ".json" or _STARTS_AS_JSON.match(text):
        listing = read_json_listing(name, parse_json(name, text))
    else:
        header = find_header(name, text)
        has_columns = header is not None and len(header.cells) > 1
        if suffix in (".csv", ".tsv") or has_columns:
            listing = read_table(name, text, header)
            if not (header and header.is_our_export):
                _refuse_what_is_no_token(listing, has_header=header is not None)
        else:
            listing = _read_lines(name, re.sub(r"\r+\n?", "\n", text))
    if encoding == "cp1252":
        listing.notes.append(f"{name} is not UTF-8, so it was read as Windows-1252.")
    if split := [token for token in listing.tokens if not unicodedata.is_normalized("NFC", token)]:
        listing.notes.append(
            f"Kept as written, though typed text (Unicode NFC) will not match: {quoted(split)}."
        )
    if not listing.tokens:
        raise InputError(f"{name} lists no tokens.")
    return listing


def _read_lines(name: str, text: str) -> Listing:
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
    if heads and all(_MARKER.fullmatch(token) for token in tokens[heads[-1] + 1 :]):
        above = tokens[: heads[-1]]
        if tokens[heads[-1] + 1 :] and not any(map(_MARKER.fullmatch, above)):
            tokens = tokens[heads[-1] + 1 :]
    for token in tokens:
        listing.add(Added(token))
    _refuse_what_is_no_token(listing, has_header=False)
    return listing


def _refuse_what_is_no_token(listing: Listing, *, has_header: bool) -> None:
    """A title, comment or code fence would otherwise be added as a token, without a word."""
    tokens = list(listing.tokens)
    plain = [token for token in tokens if token.strip() and not _MARKER.fullmatch(token)]
    suspects = [token for token in plain if re.match(r"```|# \w|// \w", token)]
    markers = len(tokens) - len(plain)
    if (
        not has_header
        and len(tokens) > 1
        and tokens[0].lower() in ROLE_HEADS
        and all(t.lower().endswith("_token") for t in tokens[1:])
    ):
        raise InputError(f"{listing.name} looks like a role column without its token column.")
    ends = tokens[-1:] if has_header else tokens[:1] + tokens[-1:]
    if 0 < len(plain) <= markers:
        suspects += [token for token in ends if token in plain and " " in token.strip()]
    if not has_header and plain == tokens[:1] and markers > 1:
        suspects += plain
    if suspects:
        raise InputError(
            f"{listing.name}: {quote(suspects[0])} looks like a title or a comment, not a token. "
            "Delete that line, or use a JSON list if it is a token."
        )
