"""What a corpus costs with each of several tokenizers."""

import heapq
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tokview.backends.snapshot import Snapshot
from tokview.core import static_html
from tokview.core.progress import Progress
from tokview.core.report import Outline, Report
from tokview.core.vocabulary import Spelled, spell_bytes
from tokview.fitting.chunks import Chunks, Start
from tokview.fitting.corpus import (
    Corpus,
    collect_corpus_notes,
    count_usage,
    get_sample,
    iterate_parts,
)
from tokview.fitting.split import find_unknown_id, split_chunks
from tokview.fitting.tally import UNSPACED_LETTER, count_each_word
from tokview.vocab.token_info import describe_token

if TYPE_CHECKING:
    import pandas as pd

_MOST_WORDS = 100
_WORDS_TRIED = 30_000
_WORDS_SHOWN = 5
_LONGEST_SHOWN = 40
_HEAD = (
    "tokenizer",
    "tokens",
    "tokens a word",
    "bytes a token",
    "unknown",
    "byte fallback",
    "used",
)
_UNSPACED = "In a script without spaces, such as Chinese or Thai, each letter counts as a word."


class Measurement(NamedTuple):
    """What a corpus costs with one tokenizer."""

    tokenizer: str
    tokens: int
    words: int
    tokens_per_word: float
    bytes_per_token: float
    #: Shares of the tokens, from 0 to 1. The second is of those that are not whole characters.
    unknown: float
    byte_fallback: float
    vocabulary: int
    #: The share of the vocabulary that occurs.
    vocabulary_used: float


class CostlyWord(NamedTuple):
    """A word that takes several tokens."""

    word: str
    occurrences: int
    ids: list[int]
    #: What each token reads as, with an int for each byte of a partial character.
    pieces: list[Spelled]

    @property
    def extra_tokens(self) -> int:
        """What the corpus would save if it were one token."""
        return self.occurrences * (len(self.ids) - 1)


@dataclass(frozen=True, repr=False)
class CorpusReport(Report):
    """What a corpus costs with each tokenizer. Special tokens around the texts are left out."""

    corpus: str
    #: This tokenizer's comes first.
    measurements: list[Measurement]
    #: The 100 words on which this tokenizer spends the most tokens past one each.
    costliest_words: list[CostlyWord]
    notes: list[str]

    def to_pandas(self) -> "pd.DataFrame":
        """Makes a DataFrame with a row for each tokenizer, this one first."""
        import pandas as pd

        return pd.DataFrame(self.measurements)

    def _outline(self) -> Outline:
        lines = []
        if self.costliest_words:
            words = ", ".join(map(_describe_word, self.costliest_words[:_WORDS_SHOWN]))
            lines.append(f"costliest words: {words}")
        lines += [f"note: {note}" for note in self.notes]
        return Outline(self.corpus, lines, table=[_HEAD, *map(_to_cells, self.measurements)])


def _to_cells(measurement: Measurement) -> list[str]:
    return [
        measurement.tokenizer,
        f"{measurement.tokens:,}",
        f"{measurement.tokens_per_word:.2f}",
        f"{measurement.bytes_per_token:.2f}",
        f"{measurement.unknown:.1%}",
        f"{measurement.byte_fallback:.1%}",
        f"{measurement.vocabulary_used:.1%} of {measurement.vocabulary:,}",
    ]


def _describe_word(costly: CostlyWord) -> str:
    return (
        f"{static_html.make_visible(costly.word)} ({len(costly.ids)} "
        f"tokens × {costly.occurrences:,})"
    )


def measure(
    corpus: Corpus, named: Sequence[tuple[str, Snapshot]], progress: Progress
) -> CorpusReport:
    """Measures a corpus with each tokenizer, and finds its costliest words for the first."""
    # The first is measured last, so that the corpus still remembers its split afterwards.
    measurements = [_measure_with(corpus, name, other, progress) for name, other in reversed(named)]
    measurements.reverse()
    snapshots = [snapshot for _, snapshot in named]
    notes = collect_corpus_notes(corpus, snapshots)
    words = _count_likely_words(corpus, progress)
    if any(map(UNSPACED_LETTER.search, words)):
        notes.append(_UNSPACED)
    costliest = _find_costliest(words, snapshots[0], progress)
    return CorpusReport(repr(corpus), measurements, costliest, notes)


def _count_likely_words(corpus: Corpus, progress: Progress) -> dict[str, int]:
    """Counts, in the whole corpus, the words that take the most room in its sample."""
    sample = get_sample(corpus, progress)
    counts = count_each_word(sample.chunks)
    short = (word for word in counts if len(word) <= _LONGEST_SHOWN)
    likely = heapq.nlargest(_WORDS_TRIED, short, key=lambda word: counts[word] * len(word.encode()))
    may_cut_words = (sample.chunks.starts == Start.WITHIN).any()
    if sample.share == 1 and not may_cut_words:
        return {word: counts[word] for word in likely}
    exact = dict.fromkeys(likely, 0)
    for number, part in enumerate(iterate_parts(corpus)):
        progress("Counting words", number, None)
        in_part = count_each_word(part)
        for word in in_part.keys() & exact.keys():
            exact[word] += in_part[word]
    return exact


def _measure_with(corpus: Corpus, name: str, snapshot: Snapshot, progress: Progress) -> Measurement:
    state = snapshot.state
    unknown = find_unknown_id(snapshot)
    uses = count_usage(corpus, snapshot, progress).counts.by_id
    used = np.flatnonzero(uses).tolist()
    tokens = int(uses.sum())
    unknown_tokens = 0 if unknown is None else int(uses[unknown])
    byte_tokens = sum(int(uses[id_]) for id_ in used if describe_token(state, id_).kind == "byte")
    return Measurement(
        tokenizer=name,
        tokens=tokens,
        words=corpus.words,
        tokens_per_word=tokens / max(1, corpus.words),
        bytes_per_token=corpus.bytes / max(1, tokens),
        unknown=unknown_tokens / max(1, tokens),
        byte_fallback=byte_tokens / max(1, tokens),
        vocabulary=state.size,
        vocabulary_used=len(used) / state.size,
    )


def _find_costliest(
    counts: dict[str, int], snapshot: Snapshot, progress: Progress
) -> list[CostlyWord]:
    """Finds the words that take the most tokens past one each.

    A word that is split in two ways, by what stands before it, is listed by the costlier.
    """
    state = snapshot.state
    forms = list(counts)
    chunks = Chunks.once(forms, [not form.startswith(" ") for form in forms])
    sequences = split_chunks(snapshot, chunks, progress).to_lists()
    first_ids = {ids[0] for ids in sequences if ids}
    space_ids = {id_ for id_ in first_ids if describe_token(state, id_).data == b" "}
    splits: Counter[tuple[str, tuple[int, ...]]] = Counter()
    for form, ids in zip(forms, sequences, strict=True):
        # A space that was put there, or that stands apart from any number, is not the word's.
        if ids and ids[0] in space_ids and not form[1:2].isalpha():
            ids = ids[1:]
        splits[form.lstrip(" "), tuple(ids)] += counts[form]
    found = (CostlyWord(word, times, list(ids), []) for (word, ids), times in splits.items())
    costliest: dict[str, CostlyWord] = {}
    for costly in heapq.nlargest(_MOST_WORDS * 2, found, key=lambda costly: costly.extra_tokens):
        if costly.extra_tokens > 0:
            pieces = [spell_bytes(describe_token(state, id_).data) for id_ in costly.ids]
            costliest.setdefault(costly.word, costly._replace(pieces=pieces))
    return list(costliest.values())[:_MOST_WORDS]
