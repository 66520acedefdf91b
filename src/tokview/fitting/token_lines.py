"""A corpus written with one character for each token, so that BPE training goes on from there."""

import unicodedata
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

import numpy as np

from tokview.backends.merge_trainer import GAP, split_by, train_merges
from tokview.backends.progress import Progress
from tokview.core.piece_table import Merge
from tokview.core.state import State
from tokview.fitting.chunks import Mask, Numbers
from tokview.fitting.split import Split, split_of

#: A token that the corpus would use less often is not worth a row.
LEAST_COUNT = 2
#: The trainer cannot be given counts, so it reads each word that many times, up to this in all.
_MOST_FED = 10_000_000
_MOST_FED_A_WORD = 10_000
_FED_AT_ONCE = 500
#: The trainer walks a whole word for each merge in it.
_LONGEST_WORD = 100
#: Past the surrogates.
_FIRST_SYMBOL = 0xE000


class TokenLines:
    def __init__(
        self, state: State, split: Split, apart: Collection[int], kept: Split | None
    ) -> None:
        """Nothing is joined to the ids `apart`, nor any pair that stands in `kept`."""
        used, symbols = np.unique(split.ids, return_inverse=True)
        self._used: list[int] = used.tolist()
        self._alphabet = [chr(_FIRST_SYMBOL + at) for at in range(len(used))]
        joins = split.continues_a_word()
        stays_apart = np.isin(used, list(apart))[symbols]
        joins &= ~stays_apart & ~np.roll(stays_apart, 1)
        if state.spelling.space:
            joins &= _within_one_kind(state, self._used, symbols)
        if kept is not None:
            pairs = _pairs(kept, state.span)[kept.continues_a_word()]
            joins &= ~np.isin(_pairs(split, state.span), pairs)
        places = np.arange(len(joins))
        joins &= (places - np.maximum.accumulate(places * ~joins)) % _LONGEST_WORD != 0
        self._lines = _written(split, symbols, joins)

    def ids_in(self, symbols: str) -> list[int]:
        return [self._used[ord(symbol) - _FIRST_SYMBOL] for symbol in symbols]

    def merges(self, counts: Numbers, most: int, progress: Progress) -> list[Merge]:
        counts = counts * np.fromiter(map(bool, self._lines), bool)
        most_fed = min(_MOST_FED, _MOST_FED_A_WORD * len(counts))
        if (total := counts.sum()) > most_fed:
            counts = np.random.default_rng(0).binomial(counts, most_fed / total)
        order = np.repeat(np.arange(len(counts)), counts)

        def batches() -> Iterator[str]:
            for start in range(0, len(order), _FED_AT_ONCE):
                chosen = order[start : start + _FED_AT_ONCE].tolist()
                yield "".join(map(self._lines.__getitem__, chosen))

        def report(batches_read: int) -> None:
            progress("Learning tokens", min(batches_read * _FED_AT_ONCE, len(order)), len(order))

        return train_merges(batches(), self._alphabet, most, LEAST_COUNT, report)

    def savings(self, merges: Sequence[Merge], counts: Numbers) -> list[int]:
        """How many tokens each merge saves, after those before it."""
        backend, ids = split_by(merges, self._alphabet)
        present = np.flatnonzero(counts)
        rows = backend.encode_batch_fast([self._lines[at] for at in present.tolist()])
        uses = split_of([row.ids for row in rows]).uses(counts[present], len(ids)).tolist()
        saved = []
        for left, right in reversed(merges):
            times, uses[ids[left + right]] = uses[ids[left + right]], 0
            uses[ids[left]] += times
            uses[ids[right]] += times
            saved.append(times)
        return saved[::-1]


def _pairs(split: Split, span: int) -> Numbers:
    """A number for each token together with the one before it."""
    return np.roll(split.ids, 1) * span + split.ids


def _written(split: Split, symbols: Numbers, joins: Mask) -> list[str]:
    """A line for each chunk, without the tokens that have nothing to be joined to."""
    stays = joins | np.roll(joins, -1)
    opens = ~joins[stays]
    codes = np.insert(symbols[stays] + _FIRST_SYMBOL, np.flatnonzero(opens), ord(GAP))
    text = codes.astype("<u4").tobytes().decode("utf-32-le")
    ends = np.cumsum(split.per_chunk(stays) + split.per_chunk(stays & ~joins)).tolist()
    return [text[start:end] for start, end in pairwise([0, *ends])]


def _within_one_kind(state: State, used: list[int], symbols: Numbers) -> Mask:
    """SentencePiece has no splitting rule. Its trainer keeps letters, digits and signs apart."""
    space = state.spelling.space or " "
    texts = [state.token(id_) or space for id_ in used]
    first = np.array([_kind(text[0], space) for text in texts])[symbols]
    last = np.roll(np.array([_kind(text[-1], space) for text in texts])[symbols], 1)
    joins: Mask = (first == last) | (last == "Z")
    if not state.base.ids_of(("00", "10", "12")):  # Its makers split numbers into digits.
        joins &= first != "N"
    return joins


def _kind(character: str, space: str) -> str:
    kind = "Z" if character == space else unicodedata.category(character)[0]
    return {"M": "L", "S": "P", "C": "P"}.get(kind, kind)
