"""The part of a corpus that is learned from: all of it, or a seeded sample that fits in memory."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import regex

from tokview.core.progress import Progress
from tokview.data.spool import Spool
from tokview.fitting.chunks import OVERLAP, Chunks, Numbers, Start

HELD_OUT_SHARE = 0.1
#: Of distinct chunks. Learning takes about 70 times as much memory.
SAMPLE_BYTES = 5_000_000
#: A few whole documents would teach their own names. Many short passages teach the language.
_PASSAGE = regex.compile(r".{1,100}[\p{L}\p{M}]{0,100}", regex.DOTALL)
_LONGEST_PASSAGE = 200


class Sample(NamedTuple):
    #: None has a count below 0.
    chunks: Chunks
    #: Of the corpus's occurrences, from 0 to 1.
    share: float


def draw_sample(parts: list[Chunks] | Spool[Chunks], progress: Progress) -> Sample:
    """Scales all counts down until the chunks that are left fit. The common ones all stay."""
    share = _share_that_fits(parts)
    random = np.random.default_rng(0)
    drawn = []
    for number, part in enumerate(parts):
        progress("Drawing a sample", number, len(parts))
        chunks = _without_overlaps(part)
        if share < 1:
            chunks = _thin(_in_passages(chunks), share, random)
        drawn.append(chunks)
    chunks = drawn[0] if len(drawn) == 1 else _merge(drawn)
    if not 0 < chunks.held_out.sum() < chunks.counts.sum():
        # There are too few texts to hold some out, so words are drawn.
        chunks = replace(chunks, held_out=random.binomial(chunks.counts, HELD_OUT_SHARE))
    return Sample(chunks, share)


def scale_counts(counts: Numbers, share: float, random: np.random.Generator) -> Numbers:
    """Multiplies counts by `share`, and rounds at random so that their sum stays right."""
    scaled: Numbers = (counts * share + random.random(len(counts))).astype(np.int64)
    return scaled


def _share_that_fits(parts: Iterable[Chunks]) -> float:
    bytes_by_count: Counter[int] = Counter()
    for part in parts:
        distinct, places = np.unique(part.counts.clip(0), return_inverse=True)
        sizes = np.bincount(places, part.sizes)
        bytes_by_count.update(dict(zip(distinct.tolist(), sizes.tolist(), strict=True)))
    counts, sizes = np.array(list(bytes_by_count)), np.array(list(bytes_by_count.values()))
    share = 1.0
    while sizes @ np.minimum(1, counts * share) > SAMPLE_BYTES:
        share *= 0.9
    return share


def _without_overlaps(chunks: Chunks) -> Chunks:
    """Leaves each character of a long stretch in one window, and drops what is not counted."""
    if (chunks.counts <= 0).any():
        chunks = chunks.only(chunks.counts > 0)
    overlapping = np.flatnonzero(chunks.starts == Start.OVERLAP).tolist()
    if not overlapping:
        return chunks
    texts = list(chunks.texts)
    for at in overlapping:
        texts[at] = texts[at][OVERLAP:]
    starts = np.where(chunks.starts == Start.OVERLAP, Start.WITHIN, chunks.starts)
    return Chunks(texts, starts, chunks.counts, chunks.held_out)


def _in_passages(chunks: Chunks) -> Chunks:
    if max(map(len, chunks.texts), default=0) <= _LONGEST_PASSAGE:
        return chunks
    passages = [
        _PASSAGE.findall(text) if len(text) > _LONGEST_PASSAGE else [text] for text in chunks.texts
    ]
    sources = np.repeat(np.arange(len(chunks)), [len(own) for own in passages])
    is_first = np.diff(sources, prepend=-1) > 0
    return Chunks(
        [text for own in passages for text in own],
        np.where(is_first, chunks.starts[sources], Start.WITHIN),
        chunks.counts[sources],
        chunks.held_out[sources],
    )


def _thin(chunks: Chunks, share: float, random: np.random.Generator) -> Chunks:
    held_out = scale_counts(chunks.held_out, share, random)
    counts = held_out + scale_counts(chunks.counts - chunks.held_out, share, random)
    return replace(chunks, counts=counts, held_out=held_out).only(counts > 0)


def _merge(parts: list[Chunks]) -> Chunks:
    """Joins parts, and adds up the counts of a chunk that is in several."""
    counts: Counter[tuple[str, int]] = Counter()
    held_out: Counter[tuple[str, int]] = Counter()
    for text, start, times, held in _entries(parts):
        counts[text, start] += times
        held_out[text, start] += held
    return Chunks(
        [text for text, _ in counts],
        np.array([start for _, start in counts], np.int64),
        np.array(list(counts.values()), np.int64),
        np.array(list(held_out.values()), np.int64),
    )


def _entries(parts: list[Chunks]) -> Iterator[tuple[str, int, int, int]]:
    for part in parts:
        numbers = part.starts.tolist(), part.counts.tolist(), part.held_out.tolist()
        yield from zip(part.texts, *numbers, strict=True)
