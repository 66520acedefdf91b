"""Replays the merges by which BPE builds a piece's tokens."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokview.core.limits import MAX_TOKEN_ID
from tokview.core.state import State
from tokview.core.vocabulary import Vocabulary


class Merge(NamedTuple):
    rank: int
    left: str
    right: str
    #: The piece's symbols after this merge.
    symbols: list[str]


def _rank_table(base: Vocabulary) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
    """Sorted pairs of ids and their ranks: 4 MB on Llama 3, where a dict takes 60."""
    pairs = (_key(base, left, right) for left, right in base.merges() or ())
    keys = np.fromiter(pairs, np.int64)
    order = np.argsort(keys, kind="stable")
    return keys[order], order


def _key(base: Vocabulary, left: str, right: str) -> int:
    first, second = base.id_of(left), base.id_of(right)
    return -1 if first is None or second is None else first * (MAX_TOKEN_ID + 1) + second


def replay(state: State, piece: str) -> tuple[list[Merge], list[str]]:
    keys, ranks = state.base.derived("merge ranks", _rank_table)
    prefix = state.spelling.continuation or ""
    symbols = [char if at == 0 else prefix + char for at, char in enumerate(piece)]
    if symbols:
        symbols[-1] += state.spelling.word_end or ""
    merges: list[Merge] = []
    while len(symbols) > 1 and len(keys):
        wanted = np.array([_key(state.base, *pair) for pair in pairwise(symbols)])
        found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        fitting = np.where(keys[found] == wanted, ranks[found], len(keys))
        at = int(fitting.argmin())
        if fitting[at] == len(keys):
            break
        left, right = symbols[at : at + 2]
        symbols = [*symbols[:at], left + right.removeprefix(prefix), *symbols[at + 2 :]]
        merges.append(Merge(int(fitting[at]), left, right, symbols))
    return merges, symbols
