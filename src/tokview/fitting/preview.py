"""What another size of the vocabulary would do to a corpus: one size, or a curve of all."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tokview.backends.snapshot import Snapshot
from tokview.core.piece_table import NewToken
from tokview.core.progress import Progress
from tokview.core.report import Outline, Report
from tokview.core.state import State
from tokview.core.vocabulary import Spelled, spelled
from tokview.fitting.append import grown
from tokview.fitting.chunks import Numbers
from tokview.fitting.corpus import (
    Corpus,
    notes_for,
    sample_of,
    split_each,
    split_parts,
    split_sample,
    usage_of,
)
from tokview.fitting.learn import Learner
from tokview.fitting.prune import Pruner, numbered, pruned_state
from tokview.fitting.split import Splitter, split_chunks
from tokview.vocab.token_info import row

_MOST_LISTED = 200


class Effect(NamedTuple):
    tokens_before: int
    tokens_after: int
    #: The share of the words that are split in another way.
    words_changed: float

    def __str__(self) -> str:
        if not self.words_changed:
            return f"is split as before, into {self.tokens_before:,} tokens"
        change = self.tokens_after / max(1, self.tokens_before) - 1
        return f"takes {self.tokens_after:,} tokens, not {self.tokens_before:,} ({change:+.1%})"


class ListedToken(NamedTuple):
    token: str
    text: Spelled
    #: In the corpus, with the vocabulary that has it.
    occurrences: int


@dataclass(frozen=True, repr=False)
class SizePreview(Report):
    """What `extend` or `pruned` would do, measured with the tokenizer that they would make."""

    size: int
    #: How many tokens would come or go, and the 200 of them that the corpus uses most.
    changed: int
    listed: list[ListedToken]
    corpus: Effect
    other: Effect | None
    notes: list[str]
    #: For `extend(tokens=…)`. Empty for a smaller vocabulary.
    tokens: list[NewToken] = field(default_factory=list, repr=False)
    #: Characters of the corpus that the tokenizer has no token for.
    unknown_characters: list[str] = field(default_factory=list)

    def _outline(self) -> Outline:
        lines = [f"the corpus {self.corpus}"]
        if self.other:
            lines.append(f"the other text {self.other}")
        lines += [f"note: {note}" for note in self.notes]
        verb = "come" if self.tokens else "go"
        return Outline(f"At {self.size:,} tokens, {self.changed:,} would {verb}", lines)


def effect_of_growth(
    corpus: Corpus, snapshot: Snapshot, new: State, progress: Progress
) -> tuple[Effect, Numbers]:
    """Measures a grown vocabulary. It also gives how often the corpus would use each id."""
    before = usage_of(corpus, snapshot, progress).counts.by_id
    splitter = Splitter(snapshot.in_state(new))
    uses = np.zeros(new.span, np.int64)
    words = words_changed = 0
    for chunks, split in split_each(corpus, splitter, progress):
        is_changed = split.per_chunk(split.ids >= snapshot.state.span) > 0
        uses += split.uses(chunks.counts, new.span)
        words += int(chunks.counts.sum())
        words_changed += int(chunks.counts[is_changed].sum())
    return Effect(int(before.sum()), int(uses.sum()), words_changed / words), uses


def effect_of_pruning(
    corpus: Corpus, snapshot: Snapshot, new: State, kept_ids: Collection[int], progress: Progress
) -> Effect:
    """Measures a pruned vocabulary. Only the chunks that lose a token are split again."""
    uses = usage_of(corpus, snapshot, progress).counts.by_id
    is_gone = np.ones(len(uses), bool)
    is_gone[list(kept_ids)] = False
    before = after = int(uses.sum())
    if not uses[is_gone].any():
        return Effect(before, after, 0.0)
    splitter = Splitter(snapshot.in_state(new))
    words = words_changed = 0
    for chunks, split in split_parts(corpus, snapshot, progress):
        is_changed = split.per_chunk(is_gone[split.ids]) > 0
        changed = chunks.only(is_changed)
        after += splitter.split(changed).total(changed.counts)
        after -= split.total(chunks.counts * is_changed)
        words += int(chunks.counts.sum())
        words_changed += int(changed.counts.sum())
    return Effect(before, after, words_changed / words)


def _most_used(state: State, ids: list[int], uses: Numbers) -> list[ListedToken]:
    chosen = np.array(ids, np.int64)
    first = chosen[np.argsort(-uses[chosen], kind="stable")[:_MOST_LISTED]].tolist()
    rows = (row(state, id_) for id_ in first)
    return [ListedToken(own.token, spelled(own.data), int(uses[own.id])) for own in rows]


def growth_preview(
    snapshot: Snapshot,
    learner: Learner,
    n: int,
    corpus: Corpus,
    other: Corpus | None,
    progress: Progress,
) -> SizePreview:
    tokens = learner.tokens(n)
    old, new = snapshot.state, grown(snapshot.state, learner.table, tokens)
    effect, uses = effect_of_growth(corpus, snapshot, new, progress)
    return SizePreview(
        new.size,
        len(tokens),
        _most_used(new, list(range(old.span, new.span)), uses),
        effect,
        effect_of_growth(other, snapshot, new, progress)[0] if other else None,
        learner.notes(n, len(tokens)),
        tokens,
        learner.still_unknown(),
    )


def pruning_preview(
    snapshot: Snapshot,
    pruner: Pruner,
    size: int,
    corpus: Corpus,
    other: Corpus | None,
    progress: Progress,
) -> SizePreview:
    old, new_ids = snapshot.state, numbered(pruner.kept_ids(size))
    new = pruned_state(old, pruner.table, new_ids)
    gone = [id_ for id_ in sorted(pruner.table.tokens) if id_ not in new_ids]
    return SizePreview(
        new.size,
        len(gone),
        _most_used(old, gone, usage_of(corpus, snapshot, progress).counts.by_id),
        effect_of_pruning(corpus, snapshot, new, new_ids, progress),
        effect_of_pruning(other, snapshot, new, new_ids, progress) if other else None,
        notes_for(corpus, [snapshot]),
    )


if TYPE_CHECKING:
    import pandas as pd

_GROWTH_POINTS, _PRUNING_POINTS = 100, 14


@dataclass(frozen=True, repr=False)
class SizeCurve(Report):
    """Tokens of a held-out tenth of a corpus, with a vocabulary that was fitted to the rest."""

    #: Of the vocabulary, ascending.
    sizes: list[int]
    tokens: list[int]
    #: With the vocabulary as it is.
    present_size: int
    present_tokens: int
    #: A WordPiece or Unigram model that grows mostly does a little better than its curve.
    is_estimate: bool = False

    def to_pandas(self) -> "pd.DataFrame":
        """The columns `size` and `tokens`."""
        import pandas as pd

        return pd.DataFrame({"size": self.sizes, "tokens": self.tokens})

    def _outline(self) -> Outline:
        table = [("vocabulary", "held-out tokens")]
        for size, tokens in zip(self.sizes, self.tokens, strict=True):
            table.append((f"{size:,}", f"{tokens:,}"))
        now = f"now {self.present_tokens:,} with a vocabulary of {self.present_size:,}"
        return Outline("Size curve", [now], table)


def growth_curve(snapshot: Snapshot, learner: Learner, most: int) -> SizeCurve:
    chunks, state = learner.chunks, snapshot.state
    found, _ = learner.candidates(most, chunks.counts - chunks.held_out, chunks.held_out)
    now = learner.split.total(chunks.held_out)
    saved = [0, *accumulate(candidate.held_out_saving for candidate in found[:most])]
    # Closer together at the start, where the curve bends.
    places = np.unique((np.linspace(0, 1, _GROWTH_POINTS) ** 2 * (len(saved) - 1)).round())
    steps = places.astype(int).tolist()
    sizes, tokens = [state.size + n for n in steps], [now - saved[n] for n in steps]
    return SizeCurve(sizes, tokens, state.size, now, is_estimate=state.base.kind != "BPE")


def pruning_curve(
    snapshot: Snapshot, corpus: Corpus, pruner: Pruner, progress: Progress
) -> SizeCurve:
    """From what must stay, to what splits the whole corpus as before."""
    chunks, state, shrinker = sample_of(corpus, progress).chunks, snapshot.state, pruner.shrinker
    least, most = len(shrinker.must_stay), len(shrinker.needed(pruner.uses))
    split = split_sample(corpus, snapshot, progress)
    other_uses = (pruner.uses - split.uses(chunks.held_out, state.span)).clip(0)
    order = shrinker.ranked(other_uses, most, least)
    places = np.unique((least + np.linspace(0, 1, _PRUNING_POINTS) ** 2 * (most - least)).round())
    sizes, held_out = places.astype(int).tolist(), chunks.only(chunks.held_out > 0)
    table = pruner.table.with_only({id_: id_ for id_ in order})  # Few merges are left to sift.
    tokens: list[int] = []
    for size in sizes:
        progress("Trying sizes", len(tokens), len(sizes))
        smaller = snapshot.in_state(pruned_state(state, table, numbered(order[:size])))
        tokens.append(split_chunks(smaller, held_out).total(held_out.held_out))
    return SizeCurve(sizes, tokens, state.size, split.total(chunks.held_out))
