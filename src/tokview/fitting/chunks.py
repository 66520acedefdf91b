"""Texts cut at those spaces that no token reaches across, so that each part is encoded once."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from tokview.core.spelling import BYTE_SYMBOLS
from tokview.core.state import State
from tokview.core.vocabulary import Vocabulary
from tokview.vocab.rows import token_bytes

Numbers = NDArray[np.int64]
Mask = NDArray[np.bool_]
#: A normalizer may make a space of these, or nothing, and then joins it with the next space.
_BLANK = r"\s\x00-\x1f\x7f-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufeff\ufffd▁"
#: Markers end with these, and may be set to swallow spaces after the corpus was read.
_MARKER_ENDS = frozenset(">]")
_BEFORE_A_SPACE = re.compile(rf"([^{_BLANK}]) ")


@dataclass(frozen=True, eq=False)
class Chunks:
    """Distinct parts of texts. One that does not open its text starts with its space."""

    texts: list[str]
    is_opening: Mask
    #: 0 for one that is not counted but must be provided for, as in a rendered chat.
    counts: Numbers
    #: How much of each count is from the texts that a curve holds out.
    held_out: Numbers

    def __len__(self) -> int:
        return len(self.texts)

    @classmethod
    def once(cls, texts: list[str], is_opening: list[bool]) -> "Chunks":
        ones = np.ones(len(texts), np.int64)
        return cls(texts, np.array(is_opening, bool), ones, ones * 0)

    def only(self, chosen: Mask) -> "Chunks":
        texts = list(compress(self.texts, chosen.tolist()))
        return Chunks(texts, self.is_opening[chosen], self.counts[chosen], self.held_out[chosen])


def cutter(joints: Collection[str]) -> Callable[[str], list[str]]:
    """It drops the spaces that it cuts at."""
    return re.compile(rf" (?<=[^{_BLANK}{re.escape(''.join(joints))}] )").split


def joints_of(state: State) -> frozenset[str]:
    """The characters that some token joins to a space after them."""
    spelling = state.spelling
    space = BYTE_SYMBOLS[ord(" ")] if spelling.byte_alphabet == "mapped" else spelling.space or " "

    def reaching_across(base: Vocabulary) -> list[str]:
        tokens = (token for token in base.tokens() if token and space in token.lstrip(space))
        return [token_bytes(token, spelling).decode(errors="ignore") for token in tokens]

    texts = [token.text + " " * token.rstrip for token in state.added.values()]
    texts += state.base.derived(("reaching across", spelling), reaching_across)
    found = "".join(_BEFORE_A_SPACE.findall("\n".join(texts)))
    return _MARKER_ENDS.union(found, found.upper(), found.lower())
