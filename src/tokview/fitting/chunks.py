"""Cuts texts into chunks that encode alone as they do in the text, so each is encoded once.

Many tokenizers have no place at which they always cut Chinese or DNA. But an edge disturbs only
the tokens near it. So the tokens of the whole are those of overlapping windows, less those of the
overlaps: each overlap has the false start of one window, and the false end of the one before.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import compress, pairwise

import numpy as np
from numpy.typing import NDArray

from tokview.core.state import State
from tokview.core.vocabulary import BYTE_SYMBOLS, Vocabulary
from tokview.vocab.token_info import to_token_bytes

Numbers = NDArray[np.int64]
Mask = NDArray[np.bool_]

#: A multiple of 3 and of 256, so that digits and repeated signs stay in their groups.
OVERLAP = 768
LONGEST_CHUNK = 32 * OVERLAP
_PATTERN_CHARS = 64
#: A normalizer may make a space of these, or nothing, and then joins it with the next space.
_BLANK = r"\s\x00-\x1f\x7f-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufeff\ufffd▁"
#: Markers end with these, and may be set to swallow spaces after the corpus was read.
_MARKER_ENDS = frozenset(">]")
_BEFORE_A_SPACE = re.compile(rf"([^{_BLANK}]) ")


class Start(IntEnum):
    """What comes before a chunk."""

    #: Nothing: it opens a text.
    OPENING = 0
    #: The chunk starts with its space.
    AFTER_SPACE = 1
    #: The chunk starts with the end of the window before it; see `cut_into_windows`.
    OVERLAP = 2
    #: Other text, with no space between. Only a sample has such chunks.
    WITHIN = 3


@dataclass(frozen=True, eq=False)
class Chunks:
    """Distinct parts of texts, with how often each occurs."""

    texts: list[str]
    #: A `Start` for each.
    starts: Numbers
    #: 0 for one that is not counted but must be provided for, as in a rendered chat. The overlap
    #: of two windows counts negatively.
    counts: Numbers
    #: How much of each count is from the texts that a curve holds out.
    held_out: Numbers

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def sizes(self) -> Numbers:
        """The bytes of UTF-8 in each, which is the most tokens that it can take."""
        return np.fromiter(map(len, map(str.encode, self.texts)), np.int64, len(self))

    @classmethod
    def once(cls, texts: list[str], is_opening: list[bool]) -> "Chunks":
        """Makes chunks that each occur once, at the start of a text or else after a space."""
        starts = np.where(is_opening, Start.OPENING, Start.AFTER_SPACE)
        ones = np.ones(len(texts), np.int64)
        return cls(texts, starts, counts=ones, held_out=np.zeros_like(ones))

    def select(self, chosen: Mask) -> "Chunks":
        """Gives the chunks that `chosen` marks."""
        texts = list(compress(self.texts, chosen.tolist()))
        return Chunks(texts, self.starts[chosen], self.counts[chosen], self.held_out[chosen])

    def in_parts(self, size: int) -> Iterator["Chunks"]:
        """Yields them in order, about `size` bytes at a time."""
        # A part starts wherever the running total passes another multiple of `size`.
        part_numbers = np.cumsum(self.sizes) // size
        firsts = np.flatnonzero(np.diff(part_numbers, prepend=-1)).tolist()
        for first, end in pairwise([*firsts, len(self)]):
            part = slice(first, end)
            yield Chunks(
                self.texts[part], self.starts[part], self.counts[part], self.held_out[part]
            )


def compile_cut_pattern(joints: Collection[str]) -> re.Pattern[str]:
    """Compiles the pattern of the spaces to cut at: those after no blank and no joint."""
    return re.compile(rf" (?<=[^{_BLANK}{re.escape(''.join(joints))}] )")


def find_joints(state: State) -> frozenset[str]:
    """Finds the joints: the characters that some token joins to a space after them."""
    spelling = state.spelling
    space = spelling.space or " "
    if spelling.byte_alphabet == "mapped":
        space = BYTE_SYMBOLS[ord(" ")]

    def find_reaching_across(base: Vocabulary) -> list[str]:
        tokens = (token for token in base.tokens() if token and space in token.lstrip(space))
        return [to_token_bytes(token, spelling).decode(errors="ignore") for token in tokens]

    texts = []
    for token in state.added.values():
        texts.append(f"{token.text} " if token.rstrip else token.text)  # It swallows the space.
    texts += state.base.derived(("reaching across", spelling), find_reaching_across)
    found = "".join(_BEFORE_A_SPACE.findall("\n".join(texts)))
    return _MARKER_ENDS.union(found, found.upper(), found.lower())


def cut_into_windows(text: str) -> Iterator[str]:
    """Yields windows that each start with the last `OVERLAP` characters of the one before."""
    start = 0
    while len(text) - start > LONGEST_CHUNK:
        # The overlap goes as late as it can, but on varied text if there is any.
        places = range(start + LONGEST_CHUNK - OVERLAP, start + OVERLAP, -OVERLAP)
        varied = (place for place in places if not _is_monotonous(text[place : place + OVERLAP]))
        next_start = next(varied, places[0])
        yield text[start : next_start + OVERLAP]
        start = next_start
    yield text[start:]


def _is_monotonous(text: str) -> bool:
    """Tells whether a text is a run of digits or of one pattern.

    There, the place of the start decides every later token, so an overlap would not cancel out.
    """
    return text.isdigit() or text[:_PATTERN_CHARS] in text[1:]
