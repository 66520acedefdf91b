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
from tokview.core.vocabulary import Spelled, spelled
from tokview.fitting.chunks import Chunks, Start
from tokview.fitting.corpus import Corpus, notes_for, parts_of, sample_of, usage_of
from tokview.fitting.split import split_chunks, unknown_id
from tokview.fitting.tally import UNSPACED_LETTER, word_counts
from tokview.vocab.token_info import row

if TYPE_CHECKING:
    import pandas as pd

_MOST_WORDS, _WORDS_TRIED = 100, 30_000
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
        """A row for each tokenizer, this one first."""
        import pandas as pd

        return pd.DataFrame(self.measurements)

    def _rows(self) -> list[list[str]]:
        return [
            [
                own.tokenizer,
                f"{own.tokens:,}",
                *(f"{ratio:.2f}" for ratio in (own.tokens_per_word, own.bytes_per_token)),
                *(f"{share:.1%}" for share in (own.unknown, own.byte_fallback)),
                f"{own.vocabulary_used:.1%} of {own.vocabulary:,}",
            ]
            for own in self.measurements
        ]

    def _closing(self) -> list[str]:
        words = ", ".join(
            f"{static_html.visible(own.word)} ({len(own.ids)} tokens × {own.occurrences:,})"
            for own in self.costliest_words[:_WORDS_SHOWN]
        )
        return [
            *([f"costliest words: {words}"] if words else ()),
            *(f"note: {n}" for n in self.notes),
        ]

    def _outline(self) -> Outline:
        return Outline(self.corpus, self._closing(), table=[_HEAD, *self._rows()])


def measure(
    corpus: Corpus, named: Sequence[tuple[str, Snapshot]], progress: Progress
) -> CorpusReport:
    # This tokenizer comes last, so that the corpus still remembers its split afterwards.
    rows = [_measurement(corpus, *one, progress) for one in reversed(named)][::-1]
    notes = notes_for(corpus, (snapshot for _, snapshot in named))
    words = _count_likely_words(corpus, progress)
    if any(map(UNSPACED_LETTER.search, words)):
        notes.append(_UNSPACED)
    return CorpusReport(repr(corpus), rows, _costliest(words, named[0][1], progress), notes)


def _count_likely_words(corpus: Corpus, progress: Progress) -> dict[str, int]:
    """How often the whole corpus has each of the words that take the most room in its sample."""
    sample = sample_of(corpus, progress)
    counts = word_counts(sample.chunks)
    short = (word for word in counts if len(word) <= _LONGEST_SHOWN)
    likely = heapq.nlargest(_WORDS_TRIED, short, key=lambda word: counts[word] * len(word.encode()))
    if sample.share == 1 and not (sample.chunks.starts == Start.WITHIN).any():
        return {word: counts[word] for word in likely}
    exact = dict.fromkeys(likely, 0)
    for number, part in enumerate(parts_of(corpus)):
        progress("Counting words", number, None)
        in_part = word_counts(part)
        for word in in_part.keys() & exact.keys():
            exact[word] += in_part[word]
    return exact


def _measurement(corpus: Corpus, name: str, snapshot: Snapshot, progress: Progress) -> Measurement:
    state, unknown = snapshot.state, unknown_id(snapshot)
    uses = usage_of(corpus, snapshot, progress).counts.by_id
    used, tokens = np.flatnonzero(uses).tolist(), int(uses.sum())
    in_bytes = sum(int(uses[id_]) for id_ in used if row(state, id_).kind == "byte")
    return Measurement(
        name,
        tokens,
        corpus.words,
        tokens / max(1, corpus.words),
        corpus.bytes / max(1, tokens),
        0.0 if unknown is None else int(uses[unknown]) / max(1, tokens),
        in_bytes / max(1, tokens),
        state.size,
        len(used) / state.size,
    )


def _costliest(counts: dict[str, int], snapshot: Snapshot, progress: Progress) -> list[CostlyWord]:
    """A word that is split in two ways, by what stands before it, is listed by the costlier."""
    state = snapshot.state
    forms = list(counts)
    chunks = Chunks.once(forms, [not form.startswith(" ") for form in forms])
    rows = split_chunks(snapshot, chunks, progress).rows()
    spaces = {id_ for id_ in {ids[0] for ids in rows if ids} if row(state, id_).data == b" "}
    splits: Counter[tuple[str, tuple[int, ...]]] = Counter()
    for form, ids in zip(forms, rows, strict=True):
        # A space that was put there, or that stands apart from any number, is not the word's.
        is_apart = ids and ids[0] in spaces and not form[1:2].isalpha()
        splits[form.lstrip(" "), tuple(ids[1:] if is_apart else ids)] += counts[form]
    found = (CostlyWord(word, times, list(ids), []) for (word, ids), times in splits.items())
    costliest: dict[str, CostlyWord] = {}
    for one in heapq.nlargest(_MOST_WORDS * 2, found, key=lambda one: one.extra_tokens):
        if one.extra_tokens > 0:
            pieces = [spelled(row(state, id_).data) for id_ in one.ids]
            costliest.setdefault(one.word, one._replace(pieces=pieces))
    return list(costliest.values())[:_MOST_WORDS]
