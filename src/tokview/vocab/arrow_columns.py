"""Tokens as Arrow columns, with their kinds and scripts: the index behind search and sorting."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex
from numpy.typing import NDArray

from tokview.core.choices import Kind
from tokview.core.state import Added
from tokview.core.vocabulary import BYTE_SYMBOLS, Spelling, Vocabulary
from tokview.vocab.token_info import as_text, is_byte_token, to_token_bytes

KINDS: tuple[Kind, ...] = ("normal", "byte", "added", "special", "hole")
#: Stands in the column of ids for a token that has none.
NO_ID = -1
Mask = NDArray[np.bool_]
#: Python strings cost 60 bytes each, so only this many exist at a time.
_CHUNK = 16_384
#: Arrow's default pool keeps tens of megabytes that it has freed.
POOL = pa.system_memory_pool()
_BYTE_OF_SYMBOL = np.zeros(max(map(ord, BYTE_SYMBOLS)) + 2, np.uint8)
_BYTE_OF_SYMBOL[[ord(symbol) for symbol in BYTE_SYMBOLS]] = range(256)
_NAMED = """Latin Cyrillic Greek Arabic Hebrew Han Hiragana Katakana Hangul Thai Devanagari Bengali
Tamil Telugu Kannada Malayalam Gujarati Gurmukhi Oriya Sinhala Myanmar Khmer Lao Tibetan Georgian
Armenian Ethiopic"""
#: "Common" is Unicode's name for digits, punctuation, spaces and emoji.
SCRIPTS = ("Common", *_NAMED.split(), "Other")
#: One group for each of SCRIPTS, in that order.
_SCRIPT = regex.compile(
    "|".join(
        [r"([\p{Script=Common}\p{Script=Inherited}\p{Script=Unknown}])"]
        + [rf"(\p{{Script={name}}})" for name in SCRIPTS[1:-1]]
        + ["(.)"]
    )
)


def to_string_column(values: Iterable[str | None]) -> Any:
    """Builds an Arrow column of strings.

    It is made from buffers, because `pa.array` imports pandas just to ask whether it was given a
    Series.
    """
    values = [value or "" for value in values]
    joined = "".join(values)
    ends = np.cumsum(np.fromiter(map(len, values), np.int32, len(values)), dtype=np.int32)
    data = joined.encode(errors="replace")
    if len(data) != len(joined):  # The ends count characters, and Arrow's count bytes.
        starts = np.flatnonzero((np.frombuffer(data, np.uint8) & 0xC0) != 0x80)
        ends = np.append(starts, len(data))[ends]
    offsets = np.concatenate([[0], ends], dtype=np.int32)
    return pa.StringArray.from_buffers(len(values), pa.py_buffer(offsets), pa.py_buffer(data))


def get_buffers(column: Any) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Gives where each string of a column starts and the last one ends, and their UTF-8 bytes."""
    _, offsets, data = column.buffers()
    ends = np.frombuffer(offsets, np.int32, len(column) + 1)
    return ends, np.frombuffer(data or b"", np.uint8, int(ends[-1]))


def fold_case(column: Any) -> Any:
    """Puts a column in lower case, with one form of the Greek sigma."""
    lower = pc.utf8_lower(column, memory_pool=POOL)
    return pc.replace_substring(lower, "ς", "σ", memory_pool=POOL)


def match_substring(column: Any, needle: bytes) -> Mask:
    """Marks the strings that hold `needle`.

    One scan of the column's whole buffer is several times faster than a search in each string.
    """
    offsets, data = get_buffers(column)
    starts = np.flatnonzero(data[: max(0, len(data) - len(needle) + 1)] == needle[0])
    for shift in range(1, len(needle)):
        starts = starts[data[starts + shift] == needle[shift]]
    owners = np.searchsorted(offsets, starts.astype(np.int32), "right") - 1
    ends_inside_its_owner = starts + len(needle) <= offsets[owners + 1]
    found = np.zeros(len(column), bool)
    found[owners[ends_inside_its_owner]] = True
    return found


@dataclass
class Columns:
    """What is known of some tokens, as columns of one length."""

    ids: NDArray[np.int32]
    token: Any
    text: Any
    #: As `decode` gives it: where `text` has hex digits for part of a character, this has U+FFFD.
    decoded: Any
    kind: NDArray[np.uint8]
    #: In bytes of the text.
    length: NDArray[np.int32]

    @cached_property
    def folded_text(self) -> Any:
        return fold_case(self.decoded)

    @cached_property
    def folded_token(self) -> Any:
        return fold_case(self.token)

    @cached_property
    def script(self) -> NDArray[np.uint8]:
        return _find_scripts(*get_buffers(self.decoded))  # `text` may begin with hex digits.


def build_added_columns(ids: Sequence[int], tokens: Sequence[Added]) -> Columns:
    """Builds the columns of added tokens, which read as they are stored."""
    column = to_string_column(token.text for token in tokens)
    is_special = np.fromiter((token.special for token in tokens), bool, len(tokens))
    kind = np.where(is_special, KINDS.index("special"), KINDS.index("added")).astype(np.uint8)
    length = np.diff(get_buffers(column)[0])
    return Columns(np.array(ids, np.int32), column, column, column, kind, length)


def build_base_columns(base: Vocabulary, spelling: Spelling) -> Columns:
    """Builds the columns of a model's vocabulary, in which a token's position is its id."""
    span = base.exact_span()
    tokens = base.tokens()
    chunks = [
        _build_chunk(list(islice(tokens, _CHUNK)), spelling) for _ in range(0, span or 1, _CHUNK)
    ]
    token, text, decoded, kind, length = zip(*chunks, strict=True)
    return Columns(
        np.arange(span, dtype=np.int32),
        pa.concat_arrays(token, memory_pool=POOL),
        pa.concat_arrays(text, memory_pool=POOL),
        pa.concat_arrays(decoded, memory_pool=POOL),
        np.concatenate(kind),
        np.concatenate(length),
    )


def _build_chunk(tokens: list[str | None], spelling: Spelling) -> tuple[Any, ...]:
    kind = np.zeros(len(tokens), np.uint8)
    if None in tokens:
        kind[[token is None for token in tokens]] = KINDS.index("hole")
    stored = [token or "" for token in tokens]
    texts, length, doubtful = _read_in_bulk(stored, spelling)
    decoded = texts.copy()
    for position in doubtful:
        if tokens[position] is not None:
            data = to_token_bytes(stored[position], spelling)
            texts[position] = as_text(data)
            length[position] = len(data)
            decoded[position] = data.decode(errors="replace")
            if is_byte_token(stored[position], data, spelling):
                kind[position] = KINDS.index("byte")
    return (
        to_string_column(stored),
        to_string_column(texts),
        to_string_column(decoded),
        kind,
        length,
    )


def _read_in_bulk(
    tokens: list[str], spelling: Spelling
) -> tuple[list[str], NDArray[np.int32], Iterable[int]]:
    """Reads the texts and lengths of tokens in the common spellings, all at once.

    It also gives the positions of the tokens that need `to_token_bytes` instead.
    """
    joined = "\0".join(tokens)
    unusual = spelling.continuation or spelling.word_end or spelling.byte_alphabet == "raw"
    if unusual or joined.count("\0") != len(tokens) - 1:
        return [""] * len(tokens), np.zeros(len(tokens), np.int32), range(len(tokens))
    if spelling.byte_alphabet:
        symbols = np.frombuffer(joined.encode("utf-32-le", "replace"), np.uint32)
        data = _BYTE_OF_SYMBOL[np.minimum(symbols, len(_BYTE_OF_SYMBOL) - 1)]
        separators = np.flatnonzero(symbols == 0)
        # A NUL byte or a symbol outside the alphabet; 0xff marks its token as not valid UTF-8.
        data[(data == 0) & (symbols != 0)] = 0xFF
        text = data.tobytes().decode(errors="replace")
        marker = "\ufffd"
    else:
        text = joined.replace(spelling.space, " ") if spelling.space else joined
        data = np.frombuffer(text.encode(errors="replace"), np.uint8)
        separators = np.flatnonzero(data == 0)
        marker = "<0x"
    length = (np.diff(separators, prepend=-1, append=len(data)) - 1).astype(np.int32)
    texts = text.split("\0")
    doubtful = [position for position, text in enumerate(texts) if marker in text or "<0x" in text]
    return texts, length, doubtful


def _find_scripts(offsets: NDArray[np.int32], data: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Finds the script of the first letter of each string, as an index into SCRIPTS."""
    points = np.frombuffer(data.tobytes().decode().encode("utf-32-le"), np.uint32)
    table = np.zeros(0x110000, np.uint8)
    table[points] = 1  # Each distinct character is then looked up once.
    for point in np.flatnonzero(table).tolist():
        match = _SCRIPT.match(chr(point))
        group = match.lastindex if match else 1
        table[point] = group - 1
    scripts = table[points]
    letters = np.flatnonzero(scripts)
    letter_starts = np.append(np.flatnonzero((data & 0xC0) != 0x80)[letters], len(data))
    first = np.searchsorted(letter_starts, offsets[:-1])
    codes: NDArray[np.uint8] = np.append(scripts[letters], np.uint8(0))[first]
    codes[letter_starts[first] >= offsets[1:]] = 0
    return codes
