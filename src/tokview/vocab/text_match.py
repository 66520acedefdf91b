"""Matches a query's text, marks where it matched, and tells a stored form from a plain text."""

import re
from dataclasses import replace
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
_SHOWN_AS = str.maketrans("·↵→", " \n\t")
#: As in U+200B. A surrogate is no character, and is left as it is typed.
_CODE_POINT = re.compile(r"U\+((?:10|[1-9A-F])[0-9A-F]{4}|(?!D[89A-F])[0-9A-F]{4})")
_PYTHON_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\U([0-9a-fA-F]{8})")


def match_text(part: Columns, query: Query, target: Target) -> Mask:
    """Marks the tokens whose `target` column matches the query's text."""
    is_match = _match_typed(part, query, target)
    if meant := _read_as_shown(query):
        is_match = is_match | _match_typed(part, meant, target)
    return is_match


def _read_as_shown(query: Query) -> Query | None:
    """Gives the query with the real characters for those that the table shows in their place."""
    if query.mode == "regex":
        return None
    text = _CODE_POINT.sub(lambda found: chr(int(found[1], 16)), query.text.translate(_SHOWN_AS))
    return None if text == query.text else replace(query, text=text)


def _match_typed(part: Columns, query: Query, target: Target) -> Mask:
    column = part.decoded if target == "text" else part.token
    names_bytes = query.mode != "regex" and _PART_OF_A_CHARACTER.search(query.text)
    if target == "text" and names_bytes:
        column = part.text
    if query.mode == "exact":
        needle = query.text.encode()
        same_size: Mask = np.diff(arrow_columns.get_buffers(column)[0]) == len(needle)
        return arrow_columns.match_substring(column, needle) & same_size
    # The lower case of İ is a plain i, which would match most words.
    if query.mode == "regex" or target == "symbols" or names_bytes or "İ" in query.text:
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
        advice = "The syntax is RE2, which has no lookaround or backreferences."
        if escape := _PYTHON_ESCAPE.search(pattern):
            advice = rf"In RE2, write \x{{{escape[1] or escape[2]}}} for {escape[0]}."
        raise InputError(f"Not a valid regular expression: {reason}. {advice}") from None
    bits = np.unpackbits(np.frombuffer(found.buffers()[1], np.uint8), bitorder="little")
    return bits[: len(column)].astype(bool)


def find_highlights(texts: list[str], query: Query, target: Target) -> list[list[tuple[int, int]]]:
    """Finds where the query matches in each text, in code points, by the search's own engine."""
    queries = [query, *filter(None, [_read_as_shown(query)])]
    if query.mode == "exact":
        wanted = [one.text for one in queries]
        return [[(0, len(text))] if text in wanted else [] for text in texts]
    pattern = "|".join(_build_pattern(one, target) for one in queries)
    mark = "\U0010fffe"  # A noncharacter, so no real token holds it.
    marked = pc.replace_substring_regex(
        arrow_columns.to_string_column(texts), pattern, rf"{mark}\0{mark}"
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
