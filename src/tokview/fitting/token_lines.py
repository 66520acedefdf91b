"""A corpus written with one character for each token, so that BPE training goes on from there."""

import unicodedata
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from tokview.backends.merge_trainer import GAP, build_splitter, train_merges
from tokview.core.piece_table import Merge
from tokview.core.progress import Progress
from tokview.core.state import State
from tokview.fitting.chunks import Chunks, Mask, Numbers
from tokview.fitting.sample import scale_counts
from tokview.fitting.split import BATCH_BYTES, Split, join_splits, make_rust_encoder

#: A token that the corpus would use less often is not worth an embedding row.
LEAST_COUNT = 2
#: The trainer cannot be given counts, so it reads each line that many times, up to so many
#: characters in all.
_MOST_FED = 30_000_000
#: For a small corpus with huge counts, the bound is so many times its own size.
_MOST_FED_A_CHARACTER = 2_000
_FED_AT_ONCE = 500
#: The trainer walks a whole word for each merge in it.
_LONGEST_WORD = 100
#: Past the surrogates.
_FIRST_SYMBOL = 0xE000
#: Marks count as letters, and symbols and controls as punctuation.
_COUNTS_AS = {"M": "L", "S": "P", "C": "P"}


class TokenLines:
    """A line of symbols for each chunk, with a gap wherever two tokens may not be joined."""

    def __init__(self, state: State, split: Split, apart: Collection[int], joins: Mask) -> None:
        """Joins a token to the one before only where `joins` allows, and never an id of `apart`."""
        # The ids that occur are numbered in order. Counting them is much faster than sorting.
        is_used = np.bincount(split.ids) > 0
        used = np.flatnonzero(is_used)
        symbols = (np.cumsum(is_used) - 1)[split.ids]
        self._used: list[int] = used.tolist()
        self._alphabet = _make_symbols(len(used))
        stays_apart = np.isin(used, list(apart))[symbols]
        follows_one_apart = np.roll(stays_apart, 1)
        joins = joins & ~stays_apart & ~follows_one_apart
        if state.spelling.space:
            joins &= _mark_same_kind(state, self._used, symbols)
        # A long word is cut at every `_LONGEST_WORD` tokens, counted from its own start.
        places = np.arange(len(joins))
        word_starts = np.maximum.accumulate(np.where(joins, 0, places))
        joins &= (places - word_starts) % _LONGEST_WORD != 0
        self._lines = _write_lines(split, symbols, joins)

    def to_ids(self, symbols: str) -> list[int]:
        """Gives the ids of the tokens that these symbols stand for."""
        return [self._used[ord(symbol) - _FIRST_SYMBOL] for symbol in symbols]

    def learn_merges(self, counts: Numbers, most: int, progress: Progress) -> list[Merge]:
        """Learns up to `most` merges.

        Large counts are scaled down for the trainer, which hides the rare words. So when it has
        merged all that it saw, it goes on with what is left, whose counts are smaller.
        """
        found: list[Merge] = []
        lines = self._lines
        # What each symbol of `lines` stands for, in the symbols of the first round.
        tokens = self._alphabet
        while True:
            share = _find_share_to_feed(lines, counts)
            fed = scale_counts(counts, share, np.random.default_rng(0)) if share < 1 else counts
            spelling = dict(enumerate(tokens, _FIRST_SYMBOL))
            new = _train(lines, fed, len(tokens), most - len(found), progress)
            found += [(left.translate(spelling), right.translate(spelling)) for left, right in new]
            if share == 1 or not new or len(found) >= most:
                return found
            lines, tokens = self._rewrite(found)

    def _rewrite(self, merges: Sequence[Merge]) -> tuple[list[str], list[str]]:
        """Writes the lines anew with one symbol for each merged token, and lists those tokens."""
        backend, ids = build_splitter(merges, self._alphabet)
        split = _encode(backend, self._lines)
        return _write_lines(split, split.ids, split.continues_a_word()), list(ids)

    def count_savings(self, merges: Sequence[Merge], counts: Numbers) -> list[int]:
        """Counts how many tokens each merge saves, after those before it."""
        backend, ids = build_splitter(merges, self._alphabet)
        present = np.flatnonzero(counts)
        split = _encode(backend, [self._lines[index] for index in present.tolist()])
        uses = split.count_uses(counts[present], len(ids)).tolist()
        # The merges are undone from the last. Each saved a token wherever its own then stands.
        saved = []
        for left, right in reversed(merges):
            times = uses[ids[left + right]]
            uses[ids[left + right]] = 0
            uses[ids[left]] += times
            uses[ids[right]] += times
            saved.append(times)
        return saved[::-1]


def _make_symbols(number: int) -> list[str]:
    return [chr(_FIRST_SYMBOL + index) for index in range(number)]


def _find_share_to_feed(lines: list[str], counts: Numbers) -> float:
    """Finds the share of the counts that keeps the trainer's input within its bound."""
    lengths = np.fromiter(map(len, lines), float, len(lines))
    most = min(_MOST_FED, _MOST_FED_A_CHARACTER * lengths.sum())
    total = lengths @ counts
    return float(most / total) if total > most else 1.0


def _train(
    lines: list[str], counts: Numbers, symbols: int, most: int, progress: Progress
) -> list[Merge]:
    """Runs the trainer, which is fed each line that is not empty as often as it occurs."""
    is_filled = np.fromiter(map(bool, lines), bool)
    order = np.repeat(np.arange(len(lines)), np.where(is_filled, counts, 0))

    def feed() -> Iterator[str]:
        for start in range(0, len(order), _FED_AT_ONCE):
            chosen = order[start : start + _FED_AT_ONCE].tolist()
            yield "".join(map(lines.__getitem__, chosen))

    def report(batches_read: int) -> None:
        progress("Learning tokens", min(batches_read * _FED_AT_ONCE, len(order)), len(order))

    return train_merges(feed(), _make_symbols(symbols), most, LEAST_COUNT, report)


def _encode(backend: Any, lines: list[str]) -> Split:
    batches = Chunks.once(lines, [True] * len(lines)).in_parts(BATCH_BYTES)
    encode = make_rust_encoder(backend, with_words=True)
    return join_splits(encode(batch.texts) for batch in batches)


def _write_lines(split: Split, symbols: Numbers, joins: Mask) -> list[str]:
    """Writes a line for each chunk, without the tokens that have nothing to be joined to."""
    joins_the_next = np.roll(joins, -1)
    stays = joins | joins_the_next
    opens_a_word = stays & ~joins
    # All lines are written as one text, with a gap before each word, and then cut apart.
    gap_places = np.flatnonzero(opens_a_word[stays])
    codes = np.insert(symbols[stays] + _FIRST_SYMBOL, gap_places, ord(GAP))
    text = codes.astype("<u4").tobytes().decode("utf-32-le")
    ends = np.cumsum(split.count_per_chunk(stays) + split.count_per_chunk(opens_a_word)).tolist()
    return [text[start:end] for start, end in pairwise([0, *ends])]


def _mark_same_kind(state: State, used: list[int], symbols: Numbers) -> Mask:
    """Marks the tokens that follow a space, or start with the kind of character before them.

    SentencePiece has no splitting rule, but its trainer keeps letters, digits and signs apart.
    """
    space = state.spelling.space or " "
    texts = [state.token(id_) or space for id_ in used]
    first_kinds = np.array([_classify(text[0], space) for text in texts])[symbols]
    last_kinds = np.array([_classify(text[-1], space) for text in texts])[symbols]
    kinds_before = np.roll(last_kinds, 1)
    joins: Mask = (first_kinds == kinds_before) | (kinds_before == "Z")
    if not state.base.ids_of(("00", "10", "12")):  # Its makers split numbers into digits.
        joins &= first_kinds != "N"
    return joins


def _classify(character: str, space: str) -> str:
    """Gives L for a letter, N for a digit, P for a sign and Z for a space."""
    kind = "Z" if character == space else unicodedata.category(character)[0]
    return _COUNTS_AS.get(kind, kind)
