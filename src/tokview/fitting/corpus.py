"""A corpus that has been read once: how often each word occurs, and none of its texts."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from itertools import chain

import numpy as np

from tokview.backends.progress import Progress
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.limits import check_unicode
from tokview.core.phrases import count, quoted
from tokview.fitting.chunks import Chunks, cutter, joints_of
from tokview.fitting.sources import Opened
from tokview.fitting.split import Split, split_chunks
from tokview.fitting.words import count_words
from tokview.vocab.query import Counts

HELD_OUT_SHARE = 0.1
_MOST_REMEMBERED = 4


class Corpus:
    """The word counts of a corpus. Any call that takes a corpus takes this, and reads nothing."""

    def __init__(self, opened: Opened, tally: "Tally", *, is_complete: bool) -> None:
        #: The file's name, or "corpus".
        self.name = opened.name
        #: How many texts were read. A mapping of word to count has none.
        self.texts = tally.texts
        #: Their size in UTF-8.
        self.bytes = tally.bytes
        #: False if the reading was stopped.
        self.is_complete = is_complete
        #: What to know about how it was read.
        self.notes = list(opened.notes)
        if not is_complete:
            self.notes.append(f"Stopped after {count(self.texts, 'text')}; the rest is left out.")
        self._chunks, self._joints = tally.chunks(), tally.joints
        self._splits: dict[object, Split] = {}
        self._counts: tuple[Split, Counts] | None = None

    @cached_property
    def words(self) -> int:
        """How many it has. In a script without spaces, such as Chinese, each letter is one."""
        return count_words(self._chunks)

    def __repr__(self) -> str:
        texts = f"{count(self.texts, 'text')}, " if self.texts else ""
        return f"{self.name}: {texts}{count(self.words, 'word')}"


def chunks_of(corpus: Corpus) -> Chunks:
    return corpus._chunks


def split_corpus(
    corpus: Corpus, snapshot: Snapshot, progress: Progress, *, with_words: bool = False
) -> Split:
    """Remembered for the last few tokenizers, since a slider asks again at each stop."""
    state = snapshot.state
    key = (state.base, tuple(state.added.items()), state.pipeline, *state.settings.items())
    split = corpus._splits.get(key) if state.pipeline and not state.pipeline.custom else None
    if split is None or (with_words and len(split.words) != len(split.ids)):
        split = split_chunks(snapshot, corpus._chunks, progress, with_words=with_words)
    others = [item for item in list(corpus._splits.items()) if item[0] != key]
    corpus._splits = dict([*others, (key, split)][-_MOST_REMEMBERED:])
    return split


def token_counts(corpus: Corpus, snapshot: Snapshot, progress: Progress) -> Counts:
    """The same object for the same split, so that a sorted table is not sorted for each page."""
    split, last = split_corpus(corpus, snapshot, progress), corpus._counts
    if last is None or last[0] is not split:
        uses = split.uses(corpus._chunks.counts, snapshot.state.exact_span())
        last = corpus._counts = split, Counts(uses)
    return last[1]


def notes_for(corpus: Corpus, snapshots: Iterable[Snapshot]) -> list[str]:
    unforeseen = sorted({c for one in snapshots for c in joints_of(one.state)} - corpus._joints)
    if not unforeseen:
        return list(corpus.notes)
    return [
        *corpus.notes,
        f"Some tokens reach across a space after {quoted(unforeseen)}, where the corpus was cut "
        "into words. Read it again for exact figures.",
    ]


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
        held_out = [row for row in rows if self._random.random() < HELD_OUT_SHARE]
        for (openings, others), chosen in ((self._all, rows), (self._held_out, held_out)):
            openings.update(row[0] for row in chosen)
            others.update(chain.from_iterable(row[1:] for row in chosen))
        self.texts, self.bytes = self.texts + len(texts), self.bytes + size

    def add_counts(self, counts: Mapping[str, int]) -> None:
        """Each word as it stands after a space."""
        _utf8_size(list(counts), 0)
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
            held_out = np.random.default_rng(0).binomial(counts, HELD_OUT_SHARE)
        texts = [*openings, *(" " + text for text in others)]
        return Chunks(texts, np.arange(len(texts)) < len(openings), counts, held_out)


def _utf8_size(texts: list[str], before: int) -> int:
    size = 0
    for number, text in enumerate(texts, before + 1):
        size += check_unicode(f"Text {number:,} of the corpus", text)
    return size


def read_corpus(
    opened: Opened, snapshots: Iterable[Snapshot], progress: Progress, *, keeps_part: bool = False
) -> Corpus:
    """With `keeps_part`, an interrupt ends the reading and not the call."""
    tally = Tally(frozenset().union(*(joints_of(snapshot.state) for snapshot in snapshots)))
    is_complete = True
    try:
        for batch in opened.batches:
            if isinstance(batch, list):
                tally.add_texts(batch)
            else:
                tally.add_counts(batch)
            progress("Reading texts", tally.texts, opened.expected(tally.texts))
    except KeyboardInterrupt:
        if not (keeps_part and tally.bytes):
            raise
        is_complete = False
    corpus = Corpus(opened, tally, is_complete=is_complete)
    if not any(map(str.strip, chunks_of(corpus).texts)):
        raise InputError(f"{opened.title} is empty: it has no words.")
    return corpus
