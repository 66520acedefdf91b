"""Counts the chunks of texts as they come, with the rare ones on disk, and the words in chunks."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np
import regex

from tokview.core.limits import check_unicode
from tokview.data.spool import Spool
from tokview.fitting.chunks import (
    LONGEST_CHUNK,
    OVERLAP,
    Chunks,
    Start,
    compile_cut_pattern,
    cut_into_windows,
)
from tokview.fitting.sample import HELD_OUT_SHARE, SAMPLE_BYTES

#: The counts may take about this many bytes of memory.
_TABLE_BYTES = 100_000_000
_BYTES_A_CHUNK = 150
_BYTES_A_CHARACTER = 2
#: So many of the commonest chunks stay in memory, and are thus encoded only once.
_COMMON_CHUNKS = 200_000
_LONGEST_COMMON = 50
_PART_BYTES = 1_000_000
_CUT_AT_ONCE = 1_000_000
_SEARCHED_AT_ONCE = 1_000_000

#: These are written without spaces, so each of their letters counts as a word.
_SCRIPTS = ("Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan")
_UNSPACED = "[[" + "".join(rf"\p{{{script}}}" for script in _SCRIPTS) + r"ー]&&\p{L}]"
UNSPACED_LETTER = regex.compile(_UNSPACED, regex.V1)
_SPACED = rf"[[\p{{L}}\p{{M}}\p{{N}}\u200c\u200d]--{_UNSPACED}]"
_WORD = regex.compile(rf"{_UNSPACED}\p{{M}}*|{_SPACED}+", regex.V1)
#: Hyphens and signs that belong to a word are kept, as in COVID-19, C++, #tag or $5.
_WITH_SIGNS = rf"[+#@\p{{Sc}}]?{_SPACED}+(?:-{_SPACED}+)*\+*"
_AS_IT_STANDS = regex.compile(rf" ?(?:{_UNSPACED}\p{{M}}*|{_WITH_SIGNS})", regex.V1)


@dataclass
class _Table:
    """The counts of the chunks that start in one way. A chunk's leading space is left off."""

    counts: Counter[str] = field(default_factory=Counter)
    held_out: Counter[str] = field(default_factory=Counter)
    _sized: int = 0
    _characters: int = 0

    def estimate_bytes(self) -> int:
        """Estimates its memory. Only the chunks that are new since the last call are measured."""
        new = islice(reversed(self.counts), len(self.counts) - self._sized)
        self._characters += sum(map(len, new))
        self._sized = len(self.counts)
        return self._sized * _BYTES_A_CHUNK + self._characters * _BYTES_A_CHARACTER


class Tally:
    """The counts of a corpus's chunks, in bounded memory."""

    def __init__(self, joints: frozenset[str], *, counts_words: bool) -> None:
        #: None unless `counts_words`. Chunks are counted as they leave the tables, so it is
        #: complete after `finish`.
        self.words = 0 if counts_words else None
        self.joints = joints
        self.texts = 0
        self.bytes = 0
        self._spaces = compile_cut_pattern(joints)
        self._random = random.Random(0)
        self._tables = {start: _Table() for start in Start}
        self._spool: Spool[Chunks] | None = None

    def add_texts(self, texts: list[str]) -> None:
        """Counts the chunks of texts, of which about a tenth are drawn to be held out."""
        size = sum(_check_text(number, text) for number, text in enumerate(texts, self.texts + 1))
        cut_texts = []
        held_out = []
        for text in texts:
            is_held_out = self._random.random() < HELD_OUT_SHARE
            if len(text) > LONGEST_CHUNK:
                self._add(text, Start.OPENING, 1, is_held_out)
                continue
            chunks = self._spaces.split(text)
            cut_texts.append(chunks)
            if is_held_out:
                held_out.append(chunks)
        # One update for all the texts is much faster than one for each chunk.
        openings = self._tables[Start.OPENING]
        others = self._tables[Start.AFTER_SPACE]
        openings.counts.update(chunks[0] for chunks in cut_texts)
        others.counts.update(chain.from_iterable(chunks[1:] for chunks in cut_texts))
        openings.held_out.update(chunks[0] for chunks in held_out)
        others.held_out.update(chain.from_iterable(chunks[1:] for chunks in held_out))
        self.texts += len(texts)
        self.bytes += size
        self._spill_if_full()

    def add_forms(self, texts: list[str]) -> None:
        """Notes in which forms the words of these texts occur, and counts none of them."""
        openings = self._tables[Start.OPENING]
        others = self._tables[Start.AFTER_SPACE]
        for text in texts:
            if len(text) <= LONGEST_CHUNK:
                opening, *rest = self._spaces.split(text)
                openings.counts.setdefault(opening, 0)
                for chunk in rest:
                    others.counts.setdefault(chunk, 0)
        for text in texts:  # These may spill, which replaces the tables.
            if len(text) > LONGEST_CHUNK:
                self._add(text, Start.OPENING, 0)
        self._spill_if_full()

    def add_counts(self, counts: Mapping[str, int], opens: bool | None) -> None:
        """Counts words that open a text, or that follow a space."""
        for number, given in enumerate(counts, 1):
            _check_text(number, given)
        if opens is None:  # They count as following one, but may open a text too.
            self.add_forms(list(counts))
        start = Start.OPENING if opens else Start.AFTER_SPACE
        space_bytes = 0 if opens else 1
        for given, times in counts.items():
            word = given.removeprefix(" ") if opens is None else given
            self._add(word, start, times)
            self.bytes += (len(word.encode()) + space_bytes) * times
        if opens:
            self.texts += sum(counts.values())
        self._spill_if_full()

    def _add(self, text: str, start: Start, times: int, is_held_out: bool = False) -> None:
        """Counts a text of any length."""
        for chunk in self._cut(text):
            if len(chunk) <= LONGEST_CHUNK:
                self._count(chunk, start, times, is_held_out)
            else:
                for window in cut_into_windows(chunk):
                    self._count(window, start, times, is_held_out)
                    if start == Start.OVERLAP:  # Two windows have counted this part.
                        self._count(window[:OVERLAP], start, -times, is_held_out)
                    start = Start.OVERLAP
                    self._spill_if_full()
            start = Start.AFTER_SPACE

    def _cut(self, text: str) -> Iterator[str]:
        """Yields the chunks of a text, without a list of all of them."""
        done = 0
        while space := self._spaces.search(text, done + _CUT_AT_ONCE):
            yield from self._spaces.split(text[done : space.start()])
            done = space.end()
            self._spill_if_full()
        yield from self._spaces.split(text[done:])

    def _count(self, chunk: str, start: Start, times: int, is_held_out: bool) -> None:
        table = self._tables[start]
        table.counts[chunk] += times
        if is_held_out:
            table.held_out[chunk] += times

    def _spill_if_full(self) -> None:
        """Moves all but the commonest short chunks to disk, once the tables are too large."""
        if sum(table.estimate_bytes() for table in self._tables.values()) <= _TABLE_BYTES:
            return
        chunks = self._gather()
        commonest = np.argsort(-chunks.counts, kind="stable")[:_COMMON_CHUNKS]
        stays = np.zeros(len(chunks), bool)
        stays[commonest] = True
        stays &= (chunks.counts > 1) & (chunks.sizes <= _LONGEST_COMMON)
        # The tables go first, so that an interrupt cannot make anything count twice.
        self._tables = _as_tables(chunks.select(stays))
        self._spill(chunks.select(~stays))

    def _spill(self, chunks: Chunks) -> Spool[Chunks]:
        if self._spool is None:
            self._spool = Spool()
        for part in chunks.in_parts(_PART_BYTES):
            self._spool.append(part)
            self._count_words(part)
        return self._spool

    def _count_words(self, chunks: Chunks) -> None:
        if self.words is not None:
            self.words += count_words(chunks)

    def _gather(self) -> Chunks:
        """Gathers the chunks that are in the tables, each with its leading space again."""
        texts: list[str] = []
        counts: list[int] = []
        held_out: list[int] = []
        for start, table in self._tables.items():
            lead = " " if start == Start.AFTER_SPACE else ""
            texts += [lead + text for text in table.counts]
            counts += table.counts.values()
            held_out += [table.held_out.get(text, 0) for text in table.counts]
        starts = np.repeat(list(Start), [len(table.counts) for table in self._tables.values()])
        return Chunks(texts, starts, np.array(counts, np.int64), np.array(held_out, np.int64))

    def finish(self) -> list[Chunks] | Spool[Chunks]:
        """Gives all chunks: as one part in memory if they are few, or else in parts on disk."""
        chunks = self._gather()
        self._tables = {}
        if self._spool is None and chunks.sizes.sum() <= SAMPLE_BYTES:
            self._count_words(chunks)
            return [chunks]
        return self._spill(chunks)


def _as_tables(chunks: Chunks) -> dict[Start, _Table]:
    tables = {}
    for start in Start:
        alike = chunks.select(chunks.starts == start)
        texts = [text[1:] for text in alike.texts] if start == Start.AFTER_SPACE else alike.texts
        tables[start] = _Table(
            Counter(dict(zip(texts, alike.counts.tolist(), strict=True))),
            Counter(dict(zip(texts, alike.held_out.tolist(), strict=True))),
        )
    return tables


def _check_text(number: int, text: str) -> int:
    """Refuses what is not valid text, and gives its size in UTF-8."""
    return check_unicode(f"Text {number:,} of the corpus", text)


def count_words(chunks: Chunks) -> int:
    """Counts what stands between spaces, but each letter of a script without spaces."""
    total = 0
    for text, times in _join_by_count(chunks):
        words = text.split()
        total += times * len(words)
        if UNSPACED_LETTER.search(text):
            unspaced = filter(UNSPACED_LETTER.search, words)
            total += times * sum(len(_WORD.findall(word)) - 1 for word in unspaced)
    return total


def count_each_word(chunks: Chunks) -> Counter[str]:
    """Counts words without the punctuation around them, but with a space that comes before."""
    found: Counter[str] = Counter()
    for text, times in _join_by_count(chunks):
        for word, number in Counter(_AS_IT_STANDS.findall(text)).items():
            found[word] += times * number
    return found


def _join_by_count(chunks: Chunks) -> Iterator[tuple[str, int]]:
    """Joins chunks that occur equally often, since one long search is faster than many short."""
    for batch in chunks.in_parts(_SEARCHED_AT_ONCE):
        groups = defaultdict(list)
        for text, times in zip(batch.texts, batch.counts.tolist(), strict=True):
            groups[times].append(text)
        for times, texts in groups.items():
            yield "\n".join(texts), times
