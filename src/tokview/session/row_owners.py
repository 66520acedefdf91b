"""A model's own vocabulary: which token each of its rows was trained for.

It starts as the vocabulary in the model's folder, or else the one at the moment that the model was
attached. From then on only a rename or a sync gives a row to another token.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from tokview.core.plan import chain_renames, reversed_renames
from tokview.core.state import State
from tokview.model.in_step import RowStatus, TrainedRow
from tokview.vocab.slots import is_placeholder

#: So many ids may have been renamed on purpose. Of added tokens, so may this share of all.
_FEW, _FEW_AS_A_SHARE = 10, 0.01
#: A token's present name, and then its former ones.
Names = tuple[str, ...]


class Passage(NamedTuple):
    """What one step of the history did to the names of tokens and to the model's rows."""

    step: object
    renames: Mapping[str, str]
    #: The rows that it gave to tokens, and the undo data that holds their former values.
    rows: Mapping[int, str]
    undo: Any


@dataclass(frozen=True)
class RowOwners:
    #: The tokenizer when the model was attached, and the steps that had led there.
    state: State
    passages: Sequence[Passage]
    #: How many rows the model had.
    rows: int
    #: The rows that an earlier workbench has given to a token, with all names of that token.
    synced_elsewhere: Mapping[int, Names]
    #: Where its vocabulary differs from `state`. None is a row that has no token.
    differences: Mapping[int, str | None] = field(default_factory=dict)

    def with_tokens(self, tokens: Mapping[int, str | None], ids: Iterable[int]) -> "RowOwners":
        """With these tokens at `ids`. They may have the names from before the first step."""
        renames, differences = _chained(self.passages), dict(self.differences)
        for id_ in ids:
            text, ours = tokens.get(id_), self.state.token(id_)
            if text == ours:
                differences.pop(id_, None)
            else:
                differences[id_] = renames.get(text, text) if text else None
        return replace(self, differences=differences)

    def after(self, passages: Sequence[Passage]) -> "PresentOwners":
        """Follows the steps that are in effect now, which may be fewer than then."""
        then, now = ({id(one.step) for one in side} for side in (self.passages, passages))
        undone = _chained([one for one in self.passages if id(one.step) not in now])
        later = _chained([one for one in passages if id(one.step) not in then])
        return PresentOwners(self, chain_renames(reversed_renames(undone), later), passages)


class PresentOwners:
    """The owner of each row, under its present name."""

    def __init__(
        self, attached: RowOwners, renames: Mapping[str, str], passages: Sequence[Passage]
    ) -> None:
        """`renames` are those since the model was attached, and `passages` the whole history."""
        self._attached, self._renames, self._all_renames = attached, renames, _chained(passages)
        #: The rows that a sync has given to a token.
        self.synced: dict[int, str] = {}
        #: Trained rows that a sync has written over, by their token.
        self._displaced: dict[str, TrainedRow] = {}
        for passage in passages:
            self._follow(passage)

    def _follow(self, passage: Passage) -> None:
        if renames := passage.renames:
            self.synced = {id_: renames.get(text, text) for id_, text in self.synced.items()}
        for id_, text in passage.rows.items():
            if (former := self.owner(id_)) not in (None, text):
                self._displaced[str(former)] = TrainedRow(id_, passage.undo)
        self.synced |= passage.rows

    def owner(self, id_: int) -> str | None:
        if id_ in self.synced:
            return self.synced[id_]
        attached = self._attached
        if id_ >= attached.rows:
            return None
        text = attached.differences.get(id_, attached.state.token(id_))
        return self._renames.get(text, text) if text else None

    def is_trained(self, state: State, id_: int) -> bool:
        """Whether the model had this token here before the tokenizer did."""
        return id_ in self._attached.differences and self.owner(id_) == state.token(id_)

    def unowned(self, state: State) -> list[int]:
        """Tokens that were on spare rows or in slots when the model was attached."""
        named = (i for i in self._attached.differences if _is_named(state.token(i)))
        return [id_ for id_ in named if not _is_named(self.owner(id_))]

    def status(self, state: State, start: State) -> RowStatus:
        """Compares them with the tokens of `state`. `start` is the history's first state."""
        away: dict[int, str] = {}
        for id_ in sorted(self._ids_that_may_differ(state)):
            text = self.owner(id_)
            is_here = state.token(id_) in (text, *self._former_names(id_))
            if text and _is_named(text) and not is_here:
                away[id_] = text
        differing = {id_: text for id_, text in away.items() if state.token(id_) is not None}
        found = {i: text for i, text in differing.items() if not self._has_arrived(state, start, i)}
        if self._are_too_many(state, found):
            return RowStatus(found, is_foreign=True)
        sources = self._displaced | {text: TrainedRow(id_) for id_, text in away.items()}
        moved: dict[int, TrainedRow] = {}
        for text, source in sources.items():
            own = state.id_of(text) if _is_named(text) else None
            if own is not None and self.owner(own) != text:
                moved[own] = source
        renamed = {
            id_: text
            for id_, text in found.items()
            if id_ not in moved and state.id_of(text) is None
        }
        inherited = {id_: text for id_, text in differing.items() if id_ not in renamed}
        return RowStatus(renamed, False, inherited, moved)

    def _former_names(self, id_: int) -> Names:
        """A cell that runs again passes through them."""
        return () if id_ in self.synced else self._attached.synced_elsewhere.get(id_, ())

    def _ids_that_may_differ(self, state: State) -> Collection[int]:
        then = self._attached.state
        if not set(then.base.versions) & set(state.base.versions):
            return range(max(then.exact_span(), state.exact_span()))
        grown = range(min(then.base.span, state.base.span), max(then.span, state.span))
        return {*self._attached.differences, *self.synced, *then.added, *state.added, *grown}

    def _has_arrived(self, state: State, start: State, id_: int) -> bool:
        """Whether a step has put this token here, and not by renaming the row's owner."""
        if id_ not in state.added and id_ < start.base.span:
            return False
        first = start.token(id_)
        if first is None or id_ in self.synced:
            return True
        if is_placeholder(first):
            return first != state.token(id_)
        return self._all_renames.get(first, first) != state.token(id_)

    def _are_too_many(self, state: State, ids: Collection[int]) -> bool:
        shared = min(self._attached.rows, state.span)
        if sum(id_ not in state.added for id_ in ids) > _FEW or 2 * len(ids) > shared:
            return True
        return len(ids) > max(_FEW, _FEW_AS_A_SHARE * shared)


def _is_named(text: str | None) -> bool:
    return text is not None and not is_placeholder(text)


def _chained(passages: Iterable[Passage]) -> dict[str, str]:
    renames: dict[str, str] = {}
    for passage in passages:
        if passage.renames:
            renames = chain_renames(renames, passage.renames)
    return renames
