"""Counts the chunks of texts as they come, and those of a held-out tenth beside them."""

import random
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import chain

import numpy as np

from tokview.core.limits import check_unicode
from tokview.fitting.chunks import Chunks, cutter

_HELD_OUT_SHARE = 0.1


class Tally:
    def __init__(self, joints: frozenset[str]) -> None:
        self.joints, self.texts, self.bytes = joints, 0, 0
        self._cut: Callable[[str], list[str]] = cutter(joints)
        self._random = random.Random(0)
        #: Of the chunks that open a text, and of the others without their space.
        self._all: tuple[Counter[str], Counter[str]] = Counter(), Counter()
        self._held_out: tuple[Counter[str], Counter[str]] = Counter(), Counter()

    def add_texts(self, texts: list[str]) -> None:
        size = _utf8_size(texts, self.texts)
        rows = list(map(self._cut, texts))
        held_out = [row for row in rows if self._random.random() < _HELD_OUT_SHARE]
        for (openings, others), chosen in ((self._all, rows), (self._held_out, held_out)):
            openings.update(row[0] for row in chosen)
            others.update(chain.from_iterable(row[1:] for row in chosen))
        self.texts, self.bytes = self.texts + len(texts), self.bytes + size

    def add_forms(self, texts: list[str]) -> None:
        """Their chunks get no count. They only show in which forms the words occur."""
        for opening, *others in map(self._cut, texts):
            self._all[0].setdefault(opening, 0)
            for chunk in others:
                self._all[1].setdefault(chunk, 0)

    def add_counts(self, counts: Mapping[str, int]) -> None:
        """Each word counts as it stands after a space, though it may open a text too."""
        _utf8_size(list(counts), 0)
        self.add_forms(list(counts))
        for word, times in counts.items():
            for chunk in self._cut(word.removeprefix(" ")):
                self._all[1][chunk] += times
                self.bytes += (len(chunk.encode()) + 1) * times

    def chunks(self) -> Chunks:
        openings, others = self._all
        counts = np.array([*openings.values(), *others.values()], np.int64)
        both = zip(self._all, self._held_out, strict=True)
        held_out = np.array([held.get(text, 0) for own, held in both for text in own], np.int64)
        if not 0 < held_out.sum() < counts.sum():  # There are too few texts, so words are drawn.
            held_out = np.random.default_rng(0).binomial(counts, _HELD_OUT_SHARE)
        texts = [*openings, *(" " + text for text in others)]
        return Chunks(texts, np.arange(len(texts)) < len(openings), counts, held_out)


def _utf8_size(texts: list[str], before: int) -> int:
    size = 0
    for number, text in enumerate(texts, before + 1):
        size += check_unicode(f"Text {number:,} of the corpus", text)
    return size
