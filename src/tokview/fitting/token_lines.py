"""A corpus written with one character for each token, so that BPE training goes on from there."""

import unicodedata
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from tokview.backends.merge_trainer import GAP, split_by, train_merges
from tokview.core.piece_table import Merge
from tokview.core.progress import Progress
from tokview.core.state import State
from tokview.fitting.chunks import Chunks, Mask, Numbers
from tokview.fitting.sample import scale_counts
from tokview.fitting.split import BATCH_BYTES, Split, join_splits, rust_encoder

#: A token that the corpus would use less often is not worth a row.
LEAST_COUNT = 2
#: The trainer cannot be given counts, so it reads each line that many times, up to so many
#: characters in all.
_MOST_FED = 30_000_000
_MOST_FED_A_CHARACTER = 2_000
_FED_AT_ONCE = 500
#: The trainer walks a whole word for each merge in it.
_LONGEST_WORD = 100
#: Past the surrogates.
_FIRST_SYMBOL = 0xE000


class TokenLines:
    def __init__(self, state: State, split: Split, apart: Collection[int], joins: Mask) -> None:
        """A token is joined to the one before only where `joins` allows, and never one `apart`."""
        # The ids that occur are numbered in order. Counting them is much faster than sorting.
        is_used = np.bincount(split.ids) > 0
        used = np.flatnonzero(is_used)
        symbols = (np.cumsum(is_used) - 1)[split.ids]
        self._used: list[int] = used.tolist()
        self._alphabet = _symbols(len(used))
        stays_apart = np.isin(used, list(apart))[symbols]
        joins = joins & ~stays_apart & ~np.roll(stays_apart, 1)
        if state.spelling.space:
            joins &= _within_one_kind(state, self._used, symbols)
        places = np.arange(len(joins))
        joins &= (places - np.maximum.accumulate(places * ~joins)) % _LONGEST_WORD != 0
        self._lines = _written(split, symbols, joins)

    def ids_in(self, symbols: str) -> list[int]:
        return [self._used[ord(symbol) - _FIRST_SYMBOL] for symbol in symbols]

    def merges(self, counts: Numbers, most: int, progress: Progress) -> list[Merge]:
        """Learns up to `most` merges.

        Large counts are scaled down for the trainer, which hides the rare words. So when it has
        merged all that it saw, it goes on with what is left, whose counts are smaller.
        """
        found: list[Merge] = []
        lines, tokens = self._lines, self._alphabet
        while True:
            share = _share_to_feed(lines, counts)
            fed = scale_counts(counts, share, np.random.default_rng(0)) if share < 1 else counts
            spelling = dict(enumerate(tokens, _FIRST_SYMBOL))
            new = _train(lines, fed, len(tokens), most - len(found), progress)
            found += [(left.translate(spelling), right.translate(spelling)) for left, right in new]
            if share == 1 or not new or len(found) >= most:
                return found
            lines, tokens = self._rewrite(found)

    def _rewrite(self, merges: Sequence[Merge]) -> tuple[list[str], list[str]]:
        """The lines with one character for each merged token, and those tokens."""
        backend, ids = split_by(merges, self._alphabet)
        split = _encode(backend, self._lines)
        return _written(split, split.ids, split.continues_a_word()), list(ids)

    def savings(self, merges: Sequence[Merge], counts: Numbers) -> list[int]:
        """How many tokens each merge saves, after those before it."""
        backend, ids = split_by(merges, self._alphabet)
        present = np.flatnonzero(counts)
        split = _encode(backend, [self._lines[at] for at in present.tolist()])
        uses = split.uses(counts[present], len(ids)).tolist()
        saved = []
        for left, right in reversed(merges):
            times, uses[ids[left + right]] = uses[ids[left + right]], 0
            uses[ids[left]] += times
            uses[ids[right]] += times
            saved.append(times)
        return saved[::-1]


def _symbols(number: int) -> list[str]:
    return [chr(_FIRST_SYMBOL + at) for at in range(number)]


def _share_to_feed(lines: list[str], counts: Numbers) -> float:
    lengths = np.fromiter(map(len, lines), float, len(lines))
    most = min(_MOST_FED, _MOST_FED_A_CHARACTER * lengths.sum())
    total = lengths @ counts
    return float(most / total) if total > most else 1.0


def _train(
    lines: list[str], counts: Numbers, symbols: int, most: int, progress: Progress
) -> list[Merge]:
    order = np.repeat(np.arange(len(lines)), counts * np.fromiter(map(bool, lines), bool))

    def batches() -> Iterator[str]:
        for start in range(0, len(order), _FED_AT_ONCE):
            chosen = order[start : start + _FED_AT_ONCE].tolist()
            yield "".join(map(lines.__getitem__, chosen))

    def report(batches_read: int) -> None:
        progress("Learning tokens", min(batches_read * _FED_AT_ONCE, len(order)), len(order))

    return train_merges(batches(), _symbols(symbols), most, LEAST_COUNT, report)


def _encode(backend: Any, lines: list[str]) -> Split:
    batches = Chunks.once(lines, [True] * len(lines)).in_parts(BATCH_BYTES)
    encode = rust_encoder(backend, with_words=True)
    return join_splits(encode(batch.texts) for batch in batches)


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
