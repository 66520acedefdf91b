"""Which tokens a pruned copy keeps, and the state that it then has."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np

from tokview.backends import calls
from tokview.backends.progress_bars import Progress
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.piece_table import PieceTable
from tokview.core.post_processor import renumbered
from tokview.core.state import State
from tokview.fitting.append import check_can_fit, table_of, with_table
from tokview.fitting.chunks import Numbers
from tokview.fitting.corpus import Corpus, usage_of
from tokview.fitting.shrinking import Shrinker
from tokview.templates.sample_renders import Trial


class Pruner:
    def __init__(
        self,
        snapshot: Snapshot,
        corpus: Corpus,
        keep: Corpus | None,
        model_ids: Collection[int],
        progress: Progress,
    ) -> None:
        """`model_ids` are those that the model's configs name."""
        check_can_fit(snapshot)
        self._state, self._has_keep = snapshot.state, keep is not None
        self._state.exact_span()  # So that `span` knows of ids past a gap.
        self.table = table_of(self._state)
        pinned = {*model_ids, *_written_by_the_tokenizer(snapshot)}
        if keep:
            pinned.update(_uses(keep, snapshot, progress).nonzero()[0].tolist())
        known = sorted(id_ for id_ in pinned if self._state.token(id_) is not None)
        self.shrinker = Shrinker(self._state, self.table, known)
        self.uses = _uses(corpus, snapshot, progress)

    def kept_ids(self, size: int | None) -> list[int]:
        if size is None:
            return sorted(self.shrinker.needed(self.uses))
        if size < (least := len(self.shrinker.must_stay)):
            kept_text = ", the tokens of the kept text" if self._has_keep else ""
            raise InputError(
                f"The size must be at least {least:,}, not {size:,}. That many must stay: the "
                f"alphabet, the added tokens{kept_text} and what the templates write."
            )
        return sorted(self.shrinker.ranked(self.uses, size, size))


def _uses(corpus: Corpus, snapshot: Snapshot, progress: Progress) -> Numbers:
    usage = usage_of(corpus, snapshot, progress)
    uses: Numbers = np.maximum(usage.counts.by_id, usage.is_needed)
    return uses


def _written_by_the_tokenizer(snapshot: Snapshot) -> Iterator[int]:
    state = snapshot.state
    yield from (*state.layout.ids, *state.roles_by_id)
    yield from (id_ for text in state.extras if (id_ := state.id_of(text)) is not None)
    yield from [state.padding["pad_id"]] if state.padding else ()
    for template in state.templates.values():
        chats = list(Trial(state, template).texts.values())
        for ids in calls.encode_many(snapshot, chats, add_special_tokens=False):
            yield from ids


def pruned_state(state: State, table: PieceTable, new_ids: Mapping[int, int]) -> State:
    assert state.pipeline is not None
    return replace(
        with_table(state, table.with_only(new_ids)),
        added={new_ids[id_]: token for id_, token in state.added.items()},
        pipeline=replace(
            state.pipeline, post_processor=renumbered(state.pipeline.post_processor, new_ids)
        ),
        padding=state.padding
        and {**state.padding, "pad_id": new_ids.get(state.padding["pad_id"], 0)},
    )


def numbered(ids: Collection[int]) -> dict[int, int]:
    """From old id to new, in the old order."""
    return {old: new for new, old in enumerate(sorted(ids))}
