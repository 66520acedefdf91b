"""The part of a corpus that is learned from: all of it, or a seeded sample that fits in memory."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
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
    """The chunks that are learned from."""

    #: None has a count below 0.
    chunks: Chunks
    #: Of the corpus's occurrences, from 0 to 1.
    share: float


def draw_sample(parts: list[Chunks] | Spool[Chunks], progress: Progress) -> Sample:
    """Draws a sample, by scaling all counts down until the chunks that are left fit.

    The common chunks all stay, since only a count that falls below 1 can round to 0.
    """
    share = _find_fitting_share(parts)
    random = np.random.default_rng(0)
    drawn = []
    for number, part in enumerate(parts):
        progress("Drawing a sample", number, len(parts))
        chunks = _drop_overlaps(part)
        if share < 1:
            chunks = _thin(_cut_into_passages(chunks), share, random)
        drawn.append(chunks)
    chunks = drawn[0] if len(drawn) == 1 else _merge(drawn)
    has_both_sides = 0 < chunks.held_out.sum() < chunks.counts.sum()
    if not has_both_sides:
        # There are too few texts to hold some out, so words are drawn.
        chunks = replace(chunks, held_out=random.binomial(chunks.counts, HELD_OUT_SHARE))
    return Sample(chunks, share)


def scale_counts(counts: Numbers, share: float, random: np.random.Generator) -> Numbers:
    """Multiplies counts by `share`, and rounds at random so that their sum stays right."""
    scaled: Numbers = (counts * share + random.random(len(counts))).astype(np.int64)
    return scaled


def _find_fitting_share(parts: Iterable[Chunks]) -> float:
    """Finds a share of the counts at which the sample is expected to fit in `SAMPLE_BYTES`."""
    # Chunks with the same count are equally likely to stay, so only their total size matters.
    bytes_by_count: Counter[int] = Counter()
    for part in parts:
        distinct, places = np.unique(part.counts.clip(0), return_inverse=True)
        sizes = np.bincount(places, part.sizes)
        bytes_by_count.update(dict(zip(distinct.tolist(), sizes.tolist(), strict=True)))
    counts = np.array(list(bytes_by_count))
    sizes = np.array(list(bytes_by_count.values()))
    share = 1.0
    # A chunk stays with the chance of its scaled count, or for certain if that is 1 or more.
    while sizes @ np.minimum(1, counts * share) > SAMPLE_BYTES:
        share *= 0.9
    return share


def _drop_overlaps(chunks: Chunks) -> Chunks:
    """Leaves each character of a long stretch in one window, and drops what is not counted."""
    if (chunks.counts <= 0).any():
        chunks = chunks.select(chunks.counts > 0)
    overlapping = np.flatnonzero(chunks.starts == Start.OVERLAP).tolist()
    if not overlapping:
        return chunks
    texts = list(chunks.texts)
    for index in overlapping:
        texts[index] = texts[index][OVERLAP:]
    starts = np.where(chunks.starts == Start.OVERLAP, Start.WITHIN, chunks.starts)
    return Chunks(texts, starts, chunks.counts, chunks.held_out)


def _cut_into_passages(chunks: Chunks) -> Chunks:
    """Cuts long chunks into passages, each with the counts of the chunk that it is from."""
    if max(map(len, chunks.texts), default=0) <= _LONGEST_PASSAGE:
        return chunks
    passages_by_chunk = [
        _PASSAGE.findall(text) if len(text) > _LONGEST_PASSAGE else [text] for text in chunks.texts
    ]
    # For each passage, the number of its chunk.
    origins = np.repeat(np.arange(len(chunks)), list(map(len, passages_by_chunk)))
    is_first = np.diff(origins, prepend=-1) > 0
    return Chunks(
        list(chain.from_iterable(passages_by_chunk)),
        np.where(is_first, chunks.starts[origins], Start.WITHIN),
        chunks.counts[origins],
        chunks.held_out[origins],
    )


def _thin(chunks: Chunks, share: float, random: np.random.Generator) -> Chunks:
    """Scales the counts down, the held-out ones by themselves, and drops the chunks at 0."""
    held_out = scale_counts(chunks.held_out, share, random)
    counts = held_out + scale_counts(chunks.counts - chunks.held_out, share, random)
    return replace(chunks, counts=counts, held_out=held_out).select(counts > 0)


def _merge(parts: list[Chunks]) -> Chunks:
    """Joins parts, and adds up the counts of a chunk that is in several."""
    counts: Counter[tuple[str, int]] = Counter()
    held_out: Counter[tuple[str, int]] = Counter()
    for part in parts:
        numbers = part.starts.tolist(), part.counts.tolist(), part.held_out.tolist()
        for text, start, times, held in zip(part.texts, *numbers, strict=True):
            counts[text, start] += times
            held_out[text, start] += held
    return Chunks(
        [text for text, _ in counts],
        np.array([start for _, start in counts], np.int64),
        np.array(list(counts.values()), np.int64),
        np.array(list(held_out.values()), np.int64),
    )
