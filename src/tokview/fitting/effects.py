"""What another size of the vocabulary would do to a corpus, and to other text."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tokview.backends.progress import Progress
from tokview.backends.snapshot import Snapshot
from tokview.core.json_ready import PlainData
from tokview.core.piece_table import NewToken
from tokview.core.spelling import Spelled, spelled
from tokview.core.state import State
from tokview.fitting.chunks import Numbers
from tokview.fitting.corpus import Corpus, chunks_of, notes_for, split_corpus
from tokview.fitting.grown import grown
from tokview.fitting.growth import Learner
from tokview.fitting.pruning import Pruner, numbered, pruned_state
from tokview.fitting.split import split_chunks
from tokview.vocab.rows import row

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


@dataclass(frozen=True)
class SizePreview(PlainData):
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


def effect_on(
    corpus: Corpus,
    snapshot: Snapshot,
    new: State,
    new_ids: Mapping[int, int] | None,
    progress: Progress,
) -> tuple[Effect, Numbers]:
    """With how often the corpus would use each id. Without `new_ids`, the vocabulary has grown."""
    chunks, before = chunks_of(corpus), split_corpus(corpus, snapshot, progress)
    total = before.total(chunks.counts)
    if new_ids is None:
        after = split_chunks(snapshot.in_state(new), chunks, progress)
        changed = after.per_chunk(after.ids >= snapshot.state.span) > 0
        tokens, uses = after.total(chunks.counts), after.uses(chunks.counts, new.span)
    else:
        changed = before.per_chunk(~np.isin(before.ids, list(new_ids))) > 0
        affected = chunks.only(changed)
        after = split_chunks(snapshot.in_state(new), affected, progress)
        tokens = before.total(chunks.counts * ~changed) + after.total(affected.counts)
        uses = before.uses(chunks.counts, snapshot.state.span)
    return Effect(total, tokens, float(chunks.counts[changed].sum() / chunks.counts.sum())), uses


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
    effect, uses = effect_on(corpus, snapshot, new, None, progress)
    return SizePreview(
        new.size,
        len(tokens),
        _most_used(new, list(range(old.span, new.span)), uses),
        effect,
        effect_on(other, snapshot, new, None, progress)[0] if other else None,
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
    effect, uses = effect_on(corpus, snapshot, new, new_ids, progress)
    gone = [id_ for id_ in sorted(pruner.table.tokens) if id_ not in new_ids]
    return SizePreview(
        new.size,
        len(gone),
        _most_used(old, gone, uses),
        effect,
        effect_on(other, snapshot, new, new_ids, progress)[0] if other else None,
        notes_for(corpus, [snapshot]),
    )
