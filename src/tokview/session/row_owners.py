"""A model's own vocabulary. The token that a row was trained for is that row's owner.

The owners start as the vocabulary in the model's folder, or else the one at the moment that the
model was attached. From then on only a rename or a sync gives a row to another token.

`FirstOwners` records that start. `PresentOwners` replays the history's renames and syncs on it, so
an undo needs no bookkeeping, and compares the result with the tokenizer.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from tokview.core.plan import chain_renames, reverse_renames
from tokview.core.state import State
from tokview.model.in_step import RowStatus, TrainedRow
from tokview.session.step import Step
from tokview.vocab.slots import is_placeholder

#: So many ids may have been renamed on purpose. More suggest another model's tokenizer.
_MOST_RENAMED = 10
#: If they are added tokens, this share of all ids may have been.
_MOST_RENAMED_SHARE = 0.01

#: A token's present name, and then its former ones.
Names = tuple[str, ...]


class StepEffect(NamedTuple):
    """What one step of the history did to the names of tokens and to the model's rows."""

    step: Step
    #: From old name to new name.
    renames: Mapping[str, str]
    #: The rows that it gave to a token, with that token.
    given_rows: Mapping[int, str]
    #: The `ModelTarget` that undoes it, and so holds the former values of those rows.
    undo: Any


@dataclass(frozen=True)
class FirstOwners:
    """The owner of each row when the model was attached, as differences from the tokenizer."""

    #: The tokenizer at that moment.
    state: State
    #: The steps that had led to `state`.
    effects: Sequence[StepEffect]
    #: How many rows the model had.
    rows: int
    #: The rows that an earlier workbench has given to a token, with all names of that token.
    synced_elsewhere: Mapping[int, Names]
    #: The owners that are not the token of `state`. None is a row that has no owner.
    differences: Mapping[int, str | None] = field(default_factory=dict)

    def with_tokens(self, tokens: Mapping[int, str | None], ids: Iterable[int]) -> "FirstOwners":
        """Gives a copy in which the rows at `ids` are owned by what `tokens` has there.

        The tokens may still have the names from before the first step.
        """
        renames = _chain_all_renames(self.effects)
        differences = dict(self.differences)
        for id_ in ids:
            owner = tokens.get(id_)
            if owner == self.state.token(id_):
                differences.pop(id_, None)
            else:
                differences[id_] = renames.get(owner, owner) if owner else None
        return replace(self, differences=differences)

    def get_owner(self, id_: int) -> str | None:
        """Gives the owner of a row, under the name that it had then."""
        if id_ >= self.rows:
            return None
        return self.differences.get(id_, self.state.token(id_))

    def find_renames_since(self, effects: Sequence[StepEffect]) -> dict[str, str]:
        """Maps the names of that moment to the present ones.

        `effects` are the steps in effect now. Some of the earlier ones may have been undone.
        """
        steps_then = {effect.step for effect in self.effects}
        steps_now = {effect.step for effect in effects}
        undone = [effect for effect in self.effects if effect.step not in steps_now]
        later = [effect for effect in effects if effect.step not in steps_then]
        taken_back = reverse_renames(_chain_all_renames(undone))
        return chain_renames(taken_back, _chain_all_renames(later))


class PresentOwners:
    """The owner of each row now, under its present name."""

    def __init__(self, first: FirstOwners, effects: Sequence[StepEffect]) -> None:
        """Replays `effects`, which are those of all steps that are done."""
        self._first = first
        self._renames_since_attached = first.find_renames_since(effects)
        self._renames_since_start = _chain_all_renames(effects)
        #: The rows that a sync has given to a token, with that token.
        self.synced: dict[int, str] = {}
        #: Trained rows that a sync has written over, by their owner.
        self._overwritten: dict[str, TrainedRow] = {}
        for effect in effects:
            self._replay(effect)

    def _replay(self, effect: StepEffect) -> None:
        if renames := effect.renames:
            self.synced = {id_: renames.get(text, text) for id_, text in self.synced.items()}
        for id_, new_owner in effect.given_rows.items():
            old_owner = self.get_owner(id_)
            if old_owner is not None and old_owner != new_owner:
                self._overwritten[old_owner] = TrainedRow(id_, kept_by=effect.undo)
        self.synced |= effect.given_rows

    def get_owner(self, id_: int) -> str | None:
        """Gives the token that a row was trained for, or was given to by a sync."""
        if id_ in self.synced:
            return self.synced[id_]
        owner = self._first.get_owner(id_)
        return self._renames_since_attached.get(owner, owner) if owner else None

    def is_trained(self, state: State, id_: int) -> bool:
        """Tells whether the model had this token here before the tokenizer did."""
        return id_ in self._first.differences and self.get_owner(id_) == state.token(id_)

    def find_unowned(self, state: State) -> list[int]:
        """Finds the tokens that were on spare rows or in slots when the model was attached."""
        return [
            id_
            for id_ in self._first.differences
            if _is_named(state.token(id_)) and not _is_named(self.get_owner(id_))
        ]

    def compare(self, state: State, start: State) -> RowStatus:
        """Compares the owners with the tokens of `state`. `start` is the history's first state.

        It reads no weights, so the result lists no blank rows.
        """
        displaced = self._find_displaced_owners(state)
        # Rows that another token now stands on.
        taken = {id_: owner for id_, owner in displaced.items() if state.token(id_) is not None}
        # Those of them that no step explains, so the tokenizer differed from the model before.
        unexplained = {
            id_: owner
            for id_, owner in taken.items()
            if not self._was_placed_by_a_step(state, start, id_)
        }
        if self._are_too_many(state, unexplained):
            return RowStatus(renamed=unexplained, is_foreign=True)

        moved = self._find_moved(state, displaced)
        # It may be a rename if the owner is gone, and the token here has no row of its own.
        renamed = {
            id_: owner
            for id_, owner in unexplained.items()
            if id_ not in moved and state.id_of(owner) is None
        }
        inherited = {id_: owner for id_, owner in taken.items() if id_ not in renamed}
        return RowStatus(renamed=renamed, inherited=inherited, moved=moved)

    def _find_displaced_owners(self, state: State) -> dict[int, str]:
        """Finds the rows whose owner is not the token at their id, and gives each owner."""
        displaced = {}
        for id_ in sorted(self._list_ids_that_may_differ(state)):
            owner = self.get_owner(id_)
            token = state.token(id_)
            if not owner or token == owner or token in self._get_former_names(id_):
                continue
            if not is_placeholder(owner):
                displaced[id_] = owner
        return displaced

    def _find_moved(self, state: State, displaced: Mapping[int, str]) -> dict[int, TrainedRow]:
        """Finds the tokens that have a trained row, but stand on another one."""
        trained_rows = dict(self._overwritten)
        for id_, owner in displaced.items():
            trained_rows[owner] = TrainedRow(id_)
        moved = {}
        for owner, trained_row in trained_rows.items():
            present_id = state.id_of(owner) if _is_named(owner) else None
            if present_id is not None and self.get_owner(present_id) != owner:
                moved[present_id] = trained_row
        return moved

    def _get_former_names(self, id_: int) -> Names:
        """Gives the names that an earlier workbench had for a row's owner.

        A cell that runs again gives the token each of them in turn.
        """
        if id_ in self.synced:
            return ()
        return self._first.synced_elsewhere.get(id_, ())

    def _list_ids_that_may_differ(self, state: State) -> Collection[int]:
        """Lists the ids to compare. Two versions of one vocabulary share most of theirs."""
        then = self._first.state
        is_same_vocabulary = not set(then.base.versions).isdisjoint(state.base.versions)
        if not is_same_vocabulary:
            return range(max(then.exact_span(), state.exact_span()))
        grown = range(min(then.base.span, state.base.span), max(then.span, state.span))
        return {*self._first.differences, *self.synced, *then.added, *state.added, *grown}

    def _was_placed_by_a_step(self, state: State, start: State, id_: int) -> bool:
        """Tells whether a step has put this token here, and not by renaming the row's owner."""
        if id_ not in state.added and id_ < start.base.span:
            return False
        first_token = start.token(id_)
        if first_token is None or id_ in self.synced:
            return True
        if is_placeholder(first_token):
            return first_token != state.token(id_)
        return self._renames_since_start.get(first_token, first_token) != state.token(id_)

    def _are_too_many(self, state: State, ids: Collection[int]) -> bool:
        """Tells whether so many ids differ that this cannot be the model's tokenizer."""
        shared_ids = min(self._first.rows, state.span)
        ordinary = [id_ for id_ in ids if id_ not in state.added]
        if len(ordinary) > _MOST_RENAMED or len(ids) > shared_ids / 2:
            return True
        return len(ids) > max(_MOST_RENAMED, _MOST_RENAMED_SHARE * shared_ids)


def _is_named(text: str | None) -> bool:
    """Tells whether this is a real token: neither a hole nor a free slot."""
    return text is not None and not is_placeholder(text)


def _chain_all_renames(effects: Iterable[StepEffect]) -> dict[str, str]:
    """Maps each token's name before these steps to its name after them."""
    renames: dict[str, str] = {}
    for effect in effects:
        if effect.renames:
            renames = chain_renames(renames, effect.renames)
    return renames
