"""The Unicode script of each token: that of its first letter."""

import numpy as np
import regex
from numpy.typing import NDArray

_NAMED = """Latin Cyrillic Greek Arabic Hebrew Han Hiragana Katakana Hangul Thai Devanagari Bengali
Tamil Telugu Kannada Malayalam Gujarati Gurmukhi Oriya Sinhala Myanmar Khmer Lao Tibetan Georgian
Armenian Ethiopic"""
#: "Common" is Unicode's name for digits, punctuation, spaces and emoji.
SCRIPTS = ("Common", *_NAMED.split(), "Other")
_SCRIPT = regex.compile(
    "|".join(
        [r"([\p{Script=Common}\p{Script=Inherited}\p{Script=Unknown}])"]
        + [rf"(\p{{Script={name}}})" for name in SCRIPTS[1:-1]]
        + ["(.)"]
    )
)


def script_codes(offsets: NDArray[np.int32], data: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Indexes into SCRIPTS for the rows of a UTF-8 column."""
    points = np.frombuffer(data.tobytes().decode().encode("utf-32-le"), np.uint32)
    table = np.zeros(0x110000, np.uint8)
    table[points] = 1
    for point in np.flatnonzero(table).tolist():
        found = _SCRIPT.match(chr(point))
        table[point] = (found.lastindex or 1) - 1 if found else 0
    scripts = table[points]
    letters = np.flatnonzero(scripts)
    letter_starts = np.append(np.flatnonzero((data & 0xC0) != 0x80)[letters], len(data))
    first = np.searchsorted(letter_starts, offsets[:-1])
    codes: NDArray[np.uint8] = np.append(scripts[letters], np.uint8(0))[first]
    codes[letter_starts[first] >= offsets[1:]] = 0
    return codes
