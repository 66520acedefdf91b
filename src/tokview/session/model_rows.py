"""Finds out whether each row of the attached model belongs to the token that has its id.

`row_owners.py` answers that from the names of the tokens. This file gives it the history and the
model's folder, and adds what only the weights show: which rows are blank.
"""

import weakref
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from tokview.core.errors import InputError
from tokview.core.plan import reverse_renames
from tokview.core.state import State
from tokview.model.files.home import ModelFolder
from tokview.model.in_step import RowStatus
from tokview.model.live.donor import DonorRows
from tokview.model.live.inspection import explain_unwritable, get_core, read_model_facts
from tokview.model.live.lineage import find_changed_rows
from tokview.model.live.row_scores import (
    compute_fingerprints,
    find_blank_at_the_end,
    find_zero_rows,
    get_token_weights,
    score_untrained,
)
from tokview.session.history import History, HistoryEntry
from tokview.session.row_owners import FirstOwners, Names, PresentOwners, StepEffect
from tokview.vocab.slots import find_free_slots, is_placeholder

#: By model, the rows that any workbench has given to a token. A cell that runs again loads a new
#: tokenizer, and the model still has the rows of the last one.
_SYNCED_ROWS: "weakref.WeakKeyDictionary[Any, dict[int, Names]]" = weakref.WeakKeyDictionary()


class ModelRows:
    """The rows of a history's model. All that it learns of them is kept in that history."""

    def __init__(self, history: History, model: Any) -> None:
        """Takes None for a model whose rows are not loaded."""
        self._history = history
        self._model = model

    # Recording whose the rows are.

    def assume_owners(self, rows: int | None) -> None:
        """Takes the present vocabulary for the model's, until `read_owners` finds its own."""
        state = self._history.current.state
        synced: dict[int, Names] = {}
        if self._model is not None:
            synced = _SYNCED_ROWS.get(get_core(self._model), {})
        owners = FirstOwners(
            state,
            self._list_effects(),
            rows=state.span if rows is None else rows,
            synced_elsewhere=synced,
        )
        present_names = {id_: names[0] for id_, names in synced.items()}
        self._history.owners = owners.with_tokens(present_names, synced)

    def read_owners(self, home: ModelFolder) -> None:
        """Corrects the assumed owners by the tokenizer in the model's folder, if it has one."""
        owners = self._history.owners
        assert owners is not None
        tokens = home.read_tokens()
        if tokens is None:
            return
        ids = set(range(owners.rows)).difference(owners.synced_elsewhere)
        if self._model is not None:
            # A row that was moved or trained since the load is that of the token that it has now.
            added = owners.state.added
            differing = [id_ for id_ in added if tokens.get(id_) not in (None, added[id_].text)]
            ids.difference_update(find_changed_rows(self._model, home.folder, differing))
        self._history.owners = owners.with_tokens(tokens, ids)

    def remember_synced(self) -> None:
        """Records the rows that this history has given to tokens, for the next workbench."""
        first = self._history.owners
        if self._model is None or first is None:
            return
        former_names: dict[str, list[str]] = {}
        for old, new in self._history.former_names.items():
            former_names.setdefault(new, []).append(old)
        synced = dict(first.synced_elsewhere)
        for id_, text in PresentOwners(first, self._list_effects()).synced.items():
            synced[id_] = (text, *former_names.get(text, ()))
        _SYNCED_ROWS[get_core(self._model)] = synced

    def note_learned(self, old: State, new: State, donor: DonorRows | None = None) -> None:
        """Records how the rows of newly learned tokens look now, and those that a donor has too.

        Training may come before a sync, and must then not be undone by it.
        """
        ids = [id_ for id_ in range(old.span, new.base.span) if id_ not in new.added]
        if ids:
            self._history.first_learned_ids.add(ids[0])
        if donor:
            ids = list(range(old.span, new.span))
        self._history.rows_when_learned |= self._take_fingerprints(ids)

    # What the history did to them.

    def list_entries(self) -> list[HistoryEntry]:
        """Lists the steps that changed this very model, or the one that it wraps."""
        if self._model is None:
            return []
        core = get_core(self._model)
        entries = []
        for entry in self._history.done:
            if entry.model_target:
                changed_model = entry.model_target.model()
                if changed_model is not None and get_core(changed_model) is core:
                    entries.append(entry)
        return entries

    def _list_effects(self) -> list[StepEffect]:
        """Lists what each step did. Rows that it gave in another model do not count."""
        of_this_model = set(self.list_entries())
        effects = []
        for entry in self._history.done:
            renames = reverse_renames(entry.renames)  # An entry holds the way back.
            given_rows = entry.row_owners if entry in of_this_model else {}
            effects.append(StepEffect(entry.step, renames, given_rows, undo=entry.model_target))
        return effects

    def find_changed(self, state: State) -> list[int]:
        """Finds the rows of tokens that are new to the model, and those that a sync has set."""
        changed = set(self._find_new_ids(state))
        for entry in self.list_entries():
            changed.update(entry.row_owners)
        return sorted(changed)

    def _find_new_ids(self, state: State) -> list[int]:
        """Finds the tokens that were added, learned or put into a slot in this history."""
        start = self._history.start.state
        new_ids = self._find_learned_ids(state)
        for id_, token in state.added.items():
            first_text = start.token(id_)
            if first_text is None or (first_text != token.text and is_placeholder(first_text)):
                new_ids.append(id_)
        return new_ids

    def _find_learned_ids(self, state: State) -> list[int]:
        """Finds the tokens by which the vocabulary itself has grown, in order."""
        grown = range(self._history.start.state.span, state.base.span)
        return [id_ for id_ in grown if id_ not in state.added and state.token(id_) is not None]

    # Their status.

    def compute_status(self, state: State) -> RowStatus:
        """Holds the rows against a state of the tokenizer. It scans a loaded model's embeddings."""
        if self._history.owners is None:
            return RowStatus()
        owners = PresentOwners(self._history.owners, self._list_effects())
        status = owners.compare(state, self._history.start.state)
        if self._model is None or status.is_foreign or explain_unwritable(self._model):
            return status
        donated = self._find_donated(state)
        blank = self._find_blank(state, owners).union(self._find_unchanged(donated))
        blank = blank.difference(owners.synced, status.misplaced)
        rows = read_model_facts(self._model).rows or 0
        waiting = {*blank, *status.inherited, *range(rows, state.span)}.difference(status.moved)
        donated = {id_: row for id_, row in donated.items() if id_ in waiting}
        return replace(status, blank=sorted(blank), donated=donated)

    def may_lack_starts(self, state: State) -> bool:
        """Tells whether there are new tokens whose rows nobody has looked at, as in files."""
        return self._model is None and bool(self._find_new_ids(state))

    def _find_donated(self, state: State) -> dict[int, Mapping[str, Any]]:
        """Finds the rows that fine-tunes of this model's base have for tokens taken from them."""
        donated: dict[int, Mapping[str, Any]] = {}
        present_names = self._history.former_names
        for entry in self._history.done:
            if entry.donor and entry.donor.is_kin_of(self._model):
                for token, row in entry.donor.list_rows(self._model).items():
                    if (id_ := state.id_of(present_names.get(token, token))) is not None:
                        donated[id_] = row
        return donated

    def _find_blank(self, state: State, owners: PresentOwners) -> set[int]:
        """Finds the tokens on rows that nothing has trained. There are three signs of that."""
        table = get_token_weights(self._model)[0]
        blank: set[int] = set()

        # The token is new to the model, and its row looks untrained.
        new_ids = {*self._find_new_ids(state), *owners.find_unowned(state)}
        if unsynced := sorted(new_ids.difference(owners.synced)):
            blank.update(score_untrained(table, state, find_free_slots(state), unsynced))

        # The token was learned here, and the model cannot have been trained since.
        learned = self._find_partly_fitting(state, len(table))
        learned += self._find_unchanged(self._find_learned_ids(state))
        blank.update(id_ for id_ in learned if not owners.is_trained(state, id_))

        # The token came before tokview, on a spare row. A maker's own are as they should be.
        files = self._history.checkpoint
        is_of_files = files and files.rows and files.rows.hollow.model is self._model
        home = files.home if files and is_of_files else self._history.home
        is_from_hub = home is not None and bool(home.repository)
        if not is_from_hub:
            blank.update(find_blank_at_the_end(self._model, state, is_placeholder))
            appended = range(state.base.span, min(state.span, len(table)))
            named = [id_ for id_ in appended if not is_placeholder(state.token(id_) or "")]
            blank.update(find_zero_rows(self._model, state, named))
        return blank

    def _find_partly_fitting(self, state: State, rows: int) -> list[int]:
        """Finds the learned tokens that have rows, of a step whose later tokens have none.

        A model that lacks rows for some of one step's tokens was trained with none of them.
        """
        learned = self._find_learned_ids(state)
        if not learned or learned[-1] < rows:
            return []
        step_starts = [id_ for id_ in self._history.first_learned_ids if id_ <= rows]
        step_start = max(step_starts, default=0)
        return [id_ for id_ in learned if step_start <= id_ < rows]

    def _find_unchanged(self, ids: Iterable[int]) -> list[int]:
        """Finds those of these tokens whose rows are as they were when the token was learned."""
        then = self._history.rows_when_learned
        now = self._take_fingerprints([id_ for id_ in ids if id_ in then])
        return [id_ for id_ in now if now[id_] == then[id_]]

    def _take_fingerprints(self, ids: Sequence[int]) -> dict[int, int]:
        """Gives a fingerprint of each of these rows that exists and can be read."""
        if not ids or self._model is None:
            return {}
        try:
            table = get_token_weights(self._model)[0]
        except InputError:
            return {}
        present = [id_ for id_ in ids if id_ < len(table)]
        return dict(zip(present, compute_fingerprints(table[present]).tolist(), strict=True))
