"""How many tokens held-out text takes at each size of the vocabulary."""

from dataclasses import dataclass
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np

from tokview.backends.progress_bars import Progress
from tokview.backends.snapshot import Snapshot
from tokview.core.json_ready import PlainData
from tokview.fitting.corpus import Corpus, sample_of, split_sample
from tokview.fitting.learn import Learner
from tokview.fitting.prune import Pruner, numbered, pruned_state
from tokview.fitting.split import split_chunks

if TYPE_CHECKING:
    import pandas as pd

_GROWTH_POINTS, _PRUNING_POINTS = 100, 14


@dataclass(frozen=True)
class SizeCurve(PlainData):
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
