"""How stored tokens spell the bytes that they stand for."""

from dataclasses import dataclass
from itertools import groupby

_UNPRINTABLE = [*range(33), *range(127, 161), 173]
#: Byte-level vocabularies write each byte as one printable character.
BYTE_SYMBOLS = [chr(256 + _UNPRINTABLE.index(b) if b in _UNPRINTABLE else b) for b in range(256)]
BYTE_OF_SYMBOL = {symbol: byte for byte, symbol in enumerate(BYTE_SYMBOLS)}
#: The characters that are shown as their code points, in Python and in the browser alike.
HIDDEN_CHARACTER = r"[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffd]"
#: Text, with an int for each byte that is not part of a whole character.
Spelled = list[str | int]


@dataclass(frozen=True)
class Spelling:
    """How stored tokens spell the text that they stand for."""

    #: "mapped" is GPT-2's printable alphabet; "raw" is one character a byte, as in ByT5.
    byte_alphabet: str | None = None
    space: str | None = None
    byte_fallback: bool = False
    continuation: str | None = None
    word_end: str | None = None


def spelled(data: bytes, most: int | None = None) -> Spelled:
    parts: Spelled = []
    text = data.decode(errors="surrogateescape")[:most]
    for is_raw, run in groupby(text, lambda char: "\udc80" <= char <= "\udcff"):
        chars = "".join(run)
        parts += [ord(char) - 0xDC00 for char in chars] if is_raw else [chars]
    return parts
