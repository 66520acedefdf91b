"""Matches a query's text, marks where it matched, and tells a stored form from a plain text."""

import re
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tokview.core.errors import InputError
from tokview.core.vocabulary import BYTE_OF_SYMBOL, Spelling
from tokview.vocab import arrow_columns
from tokview.vocab.arrow_columns import POOL, Columns, Mask
from tokview.vocab.query import Query

#: "symbols" is the stored form of a byte-level vocabulary, in which "ģ" and "Ģ" are two bytes.
Target = Literal["text", "token", "symbols"]
_PART_OF_A_CHARACTER = re.compile(r"\\x[89a-f][0-9a-f]")
#: A space, a newline and a tab. The other symbols are also everyday letters, such as ñ and č.
_BYTE_MARKERS = ("Ġ", "Ċ", "ĉ")


def match_text(part: Columns, query: Query, target: Target) -> Mask:
    """Marks the tokens whose `target` column matches the query's text."""
    column = part.decoded if target == "text" else part.token
    names_bytes = query.mode != "regex" and _PART_OF_A_CHARACTER.search(query.text)
    if target == "text" and names_bytes:
        column = part.text
    if query.mode == "exact":
        needle = query.text.encode()
        same_size: Mask = np.diff(arrow_columns.get_buffers(column)[0]) == len(needle)
        return arrow_columns.match_substring(column, needle) & same_size
    if query.mode == "regex" or target == "symbols" or names_bytes:
        return _match_regex(column, _build_pattern(query, target))
    needle = (
        arrow_columns.fold_case(arrow_columns.to_string_column([query.text]))[0].as_py().encode()
    )
    folded = part.folded_text if target == "text" else part.folded_token
    return arrow_columns.match_substring(folded, needle)


def _build_pattern(query: Query, target: Target) -> str:
    """Writes the query as an RE2 pattern. A plain text matches in any case, but for bytes."""
    if query.mode == "regex":
        return query.text
    groups = []
    for char in query.text:
        is_byte_symbol = target == "symbols" and not char.isascii()
        flags = "" if is_byte_symbol else "i"
        groups.append(rf"(?{flags}:\x{{{ord(char):x}}})")
    return "".join(groups)


def _match_regex(column: Any, pattern: str) -> Mask:
    # An empty column would let a bad pattern pass.
    searched = column if len(column) else arrow_columns.to_string_column([""])
    try:
        found = pc.match_substring_regex(searched, pattern, memory_pool=POOL)
    except pa.ArrowInvalid as error:
        reason = str(error).removeprefix("Invalid regular expression: ")
        raise InputError(
            f"Not a valid regular expression: {reason}. The syntax is RE2, which has no "
            "lookaround or backreferences."
        ) from None
    bits = np.unpackbits(np.frombuffer(found.buffers()[1], np.uint8), bitorder="little")
    return bits[: len(column)].astype(bool)


def find_highlights(texts: list[str], query: Query, target: Target) -> list[list[tuple[int, int]]]:
    """Finds where the query matches in each text, in code points, by the search's own engine."""
    if query.mode == "exact":
        return [[(0, len(text))] if text == query.text else [] for text in texts]
    mark = "\U0010fffe"  # A noncharacter, so no real token holds it.
    marked = pc.replace_substring_regex(
        arrow_columns.to_string_column(texts), _build_pattern(query, target), rf"{mark}\0{mark}"
    )
    spans = []
    for text in marked.to_pylist():
        edges = np.cumsum([len(part) for part in text.split(mark)]).tolist()
        pairs = zip(edges[::2], edges[1::2], strict=False)
        spans.append([(start, end) for start, end in pairs if start < end])
    return spans


def is_stored_form(text: str, spelling: Spelling) -> bool:
    """Tells whether a text holds something that only the stored spelling would put there."""
    markers = [spelling.space, spelling.continuation, spelling.word_end]
    if spelling.byte_fallback:
        markers.append("0x")
    if spelling.byte_alphabet == "mapped":
        markers += _BYTE_MARKERS
        data = bytes(BYTE_OF_SYMBOL.get(char, 0) for char in text)
        if not data.decode(errors="ignore").isascii():  # As "Ã©" spells "é".
            return True
    return any(marker in text for marker in markers if marker and marker != " ")


def may_be_stored_form(text: str, spelling: Spelling, *, is_whole: bool) -> bool:
    """Tells whether a text could be byte symbols as well as letters.

    "âĢ" is two thirds of a character. So is "çı", which is also Turkish.
    """
    has_symbols = not text.isascii() and all(char in BYTE_OF_SYMBOL for char in text)
    return spelling.byte_alphabet == "mapped" and has_symbols and (is_whole or len(text) > 1)
