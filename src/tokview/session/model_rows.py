"""Holds the attached model's rows against the tokenizer."""

import weakref
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tokview.core.errors import InputError
from tokview.core.plan import reversed_renames
from tokview.core.state import State
from tokview.model.files.home import Home
from tokview.model.in_step import RowStatus
from tokview.model.live.inspection import core_of, obstacle
from tokview.model.live.lineage import rows_changed_since
from tokview.model.live.patching import ModelTarget
from tokview.model.live.row_scores import (
    blank_at_the_end,
    fingerprints,
    untrained_scores,
    weights_of,
    zero_rows,
)
from tokview.session.history import Entry, History
from tokview.session.row_owners import Names, Passage, PresentOwners, RowOwners
from tokview.vocab.slots import free_slots, is_placeholder

#: A cell that runs again loads a new tokenizer, and the model still has the rows of the last one.
_SYNCED_ROWS: "weakref.WeakKeyDictionary[Any, dict[int, Names]]" = weakref.WeakKeyDictionary()


class ModelRows:
    """`model` is None if only its files are known."""

    def __init__(self, history: History, model: Any) -> None:
        self._history, self._model = history, model

    def entries(self) -> list[Entry]:
        """The steps that changed this very model, or the one that it wraps."""
        core = None if self._model is None else core_of(self._model)
        return [
            entry
            for entry in self._history.done
            if isinstance(entry.model, ModelTarget) and (own := entry.model.model()) is not None
            if core_of(own) is core
        ]

    def _passages(self) -> list[Passage]:
        own = set(self.entries())
        return [
            Passage(e.step, reversed_renames(e.renames), e.row_owners if e in own else {}, e.model)
            for e in self._history.done
        ]

    def take_owners(self, rows: int | None) -> None:
        """Takes the present vocabulary for the model's, until `read_owners` finds its own."""
        history = self._history
        state = history.current.state
        synced = {} if self._model is None else _SYNCED_ROWS.get(core_of(self._model), {})
        owners = RowOwners(state, self._passages(), state.span if rows is None else rows, synced)
        history.owners = owners.with_tokens(
            {id_: names[0] for id_, names in synced.items()}, synced
        )

    def read_owners(self, home: Home) -> None:
        owners = self._history.owners
        assert owners is not None
        if (tokens := home.tokens()) is None:
            return
        ids = set(range(owners.rows)).difference(owners.synced_elsewhere)
        if self._model is not None:
            # A row that was moved or trained since the load is that of the token that it has now.
            added = owners.state.added
            differing = [i for i in added if tokens.get(i) not in (None, added[i].text)]
            ids.difference_update(rows_changed_since(self._model, home.folder, differing))
        self._history.owners = owners.with_tokens(tokens, ids)

    def remember_synced(self) -> None:
        if self._model is None or self._history.owners is None:
            return
        former: dict[str, list[str]] = {}
        for old, new in self._history.former_names.items():
            former.setdefault(new, []).append(old)
        synced = self._history.owners.after(self._passages()).synced
        names = {id_: (text, *former.get(text, ())) for id_, text in synced.items()}
        _SYNCED_ROWS[core_of(self._model)] = {**self._history.owners.synced_elsewhere, **names}

    def _owners(self) -> PresentOwners | None:
        return self._history.owners.after(self._passages()) if self._history.owners else None

    def status(self, state: State) -> RowStatus:
        if (owners := self._owners()) is None:
            return RowStatus()
        status = owners.status(state, self._history.start.state)
        if self._model is None or status.is_foreign or obstacle(self._model):
            return status
        inputs = weights_of(self._model)[0]
        blank = self._blank(inputs, state, owners)
        return replace(status, blank=sorted(blank.difference(status.misplaced)))

    def _blank(self, inputs: Any, state: State, owners: PresentOwners) -> set[int]:
        new = sorted({*self._new_ids(state), *owners.unowned(state)}.difference(owners.synced))
        blank = set(untrained_scores(inputs, state, free_slots(state), new)) if new else set()
        # A model that lacks rows for some of one step's learned tokens was trained with none.
        first = max((i for i in self._history.first_learned_ids if i <= len(inputs)), default=0)
        learned = self._learned_ids(state)
        spare = [id_ for id_ in learned if first <= id_ < len(inputs) <= learned[-1]]
        unchanged = self._unchanged_since_learned(state)
        blank.update(id_ for id_ in (*spare, *unchanged) if not owners.is_trained(state, id_))
        home = self._history.home
        if not (home and home.repository):  # A maker's own last tokens are as they should be.
            blank.update(blank_at_the_end(self._model, state, is_placeholder))
            appended = range(state.base.span, min(state.span, len(inputs)))
            named = [id_ for id_ in appended if not is_placeholder(state.token(id_) or "")]
            blank.update(zero_rows(self._model, state, named))
        return blank.difference(owners.synced)

    def changed(self, state: State) -> list[int]:
        """The rows of tokens that are new to the model, and those that a sync has set."""
        synced = {id_ for entry in self.entries() for id_ in entry.row_owners}
        return sorted({*synced, *self._new_ids(state)})

    def _new_ids(self, state: State) -> list[int]:
        """Tokens that were added, learned or put into a slot since tokview first saw it."""
        start = self._history.start.state
        added = [
            id_
            for id_, token in state.added.items()
            if (was := start.token(id_)) != token.text and (was is None or is_placeholder(was))
        ]
        return sorted([*added, *self._learned_ids(state)])

    def _learned_ids(self, state: State) -> list[int]:
        later = range(self._history.start.state.span, state.base.span)
        return [id_ for id_ in later if id_ not in state.added and state.token(id_) is not None]

    def note_learned(self, old: State, new: State) -> None:
        """Training may come before a sync, and must then not be undone by it."""
        ids = [id_ for id_ in range(old.span, new.base.span) if id_ not in new.added]
        self._history.first_learned_ids.update(ids[:1])
        self._history.rows_when_learned |= self._fingerprints(ids)

    def _unchanged_since_learned(self, state: State) -> list[int]:
        was = self._history.rows_when_learned
        now = self._fingerprints([id_ for id_ in was if state.base.token(id_) is not None])
        return [id_ for id_ in now if now[id_] == was[id_] and id_ not in state.added]

    def _fingerprints(self, ids: Sequence[int]) -> dict[int, int]:
        if ids and self._model is not None:
            with suppress(InputError):  # Rows that cannot be read are left as they are.
                inputs = weights_of(self._model)[0]
                ids = [id_ for id_ in ids if id_ < len(inputs)]
                return dict(zip(ids, fingerprints(inputs[ids]).tolist(), strict=True))
        return {}
