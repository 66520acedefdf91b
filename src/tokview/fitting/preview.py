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
from tokview.core.state import State, number_anew
from tokview.core.vocabulary import Spelled, spell_bytes
from tokview.fitting.append import append_tokens
from tokview.fitting.chunks import Numbers
from tokview.fitting.corpus import (
    Corpus,
    collect_corpus_notes,
    count_usage,
    get_sample,
    split_each,
    split_parts,
    split_sample,
)
from tokview.fitting.learn import Learner
from tokview.fitting.prune import Pruner, prune_state
from tokview.fitting.split import Splitter, split_chunks
from tokview.vocab.token_info import describe_token

if TYPE_CHECKING:
    import pandas as pd

_MOST_LISTED = 200
_GROWTH_POINTS = 100
_PRUNING_POINTS = 14


class Effect(NamedTuple):
    """What another vocabulary does to a corpus."""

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
    """A token that would come or go."""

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


def _measure_growth(
    corpus: Corpus, snapshot: Snapshot, new: State, progress: Progress
) -> tuple[Effect, Numbers]:
    """Measures a grown vocabulary. It also gives how often the corpus would use each id."""
    before = count_usage(corpus, snapshot, progress).counts.by_id
    splitter = Splitter(snapshot.in_state(new))
    uses = np.zeros(new.span, np.int64)
    words = words_changed = 0
    for chunks, split in split_each(corpus, splitter, progress):
        is_changed = split.count_per_chunk(split.ids >= snapshot.state.span) > 0
        uses += split.count_uses(chunks.counts, new.span)
        words += int(chunks.counts.sum())
        words_changed += int(chunks.counts[is_changed].sum())
    return Effect(int(before.sum()), int(uses.sum()), words_changed / words), uses


def measure_pruning(
    corpus: Corpus, snapshot: Snapshot, new: State, kept_ids: Collection[int], progress: Progress
) -> Effect:
    """Measures a pruned vocabulary. Only the chunks that lose a token are split again."""
    uses = count_usage(corpus, snapshot, progress).counts.by_id
    is_gone = np.ones(len(uses), bool)
    is_gone[list(kept_ids)] = False
    before = after = int(uses.sum())
    if not uses[is_gone].any():
        return Effect(before, after, 0.0)
    splitter = Splitter(snapshot.in_state(new))
    words = words_changed = 0
    for chunks, split in split_parts(corpus, snapshot, progress):
        is_changed = split.count_per_chunk(is_gone[split.ids]) > 0
        changed = chunks.select(is_changed)
        after += splitter.split(changed).count_tokens(changed.counts)
        after -= split.count_tokens(chunks.counts * is_changed)
        words += int(chunks.counts.sum())
        words_changed += int(changed.counts.sum())
    return Effect(before, after, words_changed / words)


def _list_most_used(state: State, ids: list[int], uses: Numbers) -> list[ListedToken]:
    """Lists those of `ids` that are used most."""
    chosen = np.array(ids, np.int64)
    by_use = chosen[np.argsort(-uses[chosen], kind="stable")]
    listed = []
    for id_ in by_use[:_MOST_LISTED].tolist():
        info = describe_token(state, id_)
        listed.append(ListedToken(info.token, spell_bytes(info.data), int(uses[id_])))
    return listed


def preview_growth(
    snapshot: Snapshot,
    learner: Learner,
    n: int,
    corpus: Corpus,
    other: Corpus | None,
    progress: Progress,
) -> SizePreview:
    """Learns `n` tokens, and measures what they would do to the corpus and to `other`."""
    tokens = learner.learn_tokens(n)
    old = snapshot.state
    new = append_tokens(old, learner.table, tokens)
    effect, uses = _measure_growth(corpus, snapshot, new, progress)
    other_effect = None
    if other:
        other_effect, _ = _measure_growth(other, snapshot, new, progress)
    return SizePreview(
        size=new.size,
        changed=len(tokens),
        listed=_list_most_used(new, list(range(old.span, new.span)), uses),
        corpus=effect,
        other=other_effect,
        notes=learner.notes(n, len(tokens)),
        tokens=tokens,
        unknown_characters=learner.still_unknown(),
    )


def preview_pruning(
    snapshot: Snapshot,
    pruner: Pruner,
    size: int,
    corpus: Corpus,
    other: Corpus | None,
    progress: Progress,
) -> SizePreview:
    """Measures what pruning to `size` would do to the corpus and to `other`."""
    old = snapshot.state
    new_ids = number_anew(pruner.kept_ids(size))
    new = prune_state(old, pruner.table, new_ids)
    gone = [id_ for id_ in sorted(pruner.table.tokens) if id_ not in new_ids]
    return SizePreview(
        size=new.size,
        changed=len(gone),
        listed=_list_most_used(old, gone, count_usage(corpus, snapshot, progress).counts.by_id),
        corpus=measure_pruning(corpus, snapshot, new, new_ids, progress),
        other=measure_pruning(other, snapshot, new, new_ids, progress) if other else None,
        notes=collect_corpus_notes(corpus, [snapshot]),
    )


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
        """Makes a DataFrame with the columns `size` and `tokens`."""
        import pandas as pd

        return pd.DataFrame({"size": self.sizes, "tokens": self.tokens})

    def _outline(self) -> Outline:
        table = [("vocabulary", "held-out tokens")]
        for size, tokens in zip(self.sizes, self.tokens, strict=True):
            table.append((f"{size:,}", f"{tokens:,}"))
        now = f"now {self.present_tokens:,} with a vocabulary of {self.present_size:,}"
        return Outline("Size curve", [now], table)


def make_growth_curve(snapshot: Snapshot, learner: Learner, most: int) -> SizeCurve:
    """Makes the curve from the present vocabulary to one with `most` more tokens."""
    chunks = learner.chunks
    state = snapshot.state
    found, _ = learner.rank_candidates(most, chunks.counts - chunks.held_out, chunks.held_out)
    now = learner.split.count_tokens(chunks.held_out)
    # What the first n candidates save together, for each n from 0.
    saved = [0, *accumulate(candidate.held_out_saving for candidate in found[:most])]
    steps = _spread_points(0, len(saved) - 1, _GROWTH_POINTS)
    sizes = [state.size + n for n in steps]
    tokens = [now - saved[n] for n in steps]
    return SizeCurve(sizes, tokens, state.size, now, is_estimate=state.base.kind != "BPE")


def make_pruning_curve(
    snapshot: Snapshot, corpus: Corpus, pruner: Pruner, progress: Progress
) -> SizeCurve:
    """Makes the curve from what must stay, to what splits the whole corpus as before."""
    chunks = get_sample(corpus, progress).chunks
    state = snapshot.state
    shrinker = pruner.shrinker
    least = len(shrinker.must_stay)
    most = len(shrinker.find_needed(pruner.uses))
    split = split_sample(corpus, snapshot, progress)
    # The tokens are ranked without the held-out texts, so that those are new to them.
    other_uses = (pruner.uses - split.count_uses(chunks.held_out, state.span)).clip(0)
    order = shrinker.rank(other_uses, most, least)
    sizes = _spread_points(least, most, _PRUNING_POINTS)
    held_out = chunks.select(chunks.held_out > 0)
    table = pruner.table.with_only({id_: id_ for id_ in order})  # Few merges are left to sift.
    tokens: list[int] = []
    for size in sizes:
        progress("Trying sizes", len(tokens), len(sizes))
        smaller = snapshot.in_state(prune_state(state, table, number_anew(order[:size])))
        tokens.append(split_chunks(smaller, held_out).count_tokens(held_out.held_out))
    return SizeCurve(sizes, tokens, state.size, split.count_tokens(chunks.held_out))


def _spread_points(first: int, last: int, number: int) -> list[int]:
    """Spreads up to `number` points over a range, closest at its start, where a curve bends."""
    places = first + np.linspace(0, 1, number) ** 2 * (last - first)
    points: list[int] = np.unique(places.round()).astype(int).tolist()
    return points
