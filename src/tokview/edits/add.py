"""Appends tokens."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from tokview.edits.base import Edit
from tokview.edits.token_lists import compact
from tokview.edits.validation import check_flags, check_new_names, listed, needs_promotion
from tokview.errors import EditError
from tokview.hf.snapshot import Snapshot
from tokview.hf.state import Added, State
from tokview.limits import MAX_TOKEN_ID, check_limit
from tokview.phrases import quote, quoted


@dataclass(frozen=True)
class Add(Edit):
    tokens: tuple[str, ...]
    flags: Mapping[str, bool] = field(default_factory=dict)
    promote: bool = False

    def apply(self, state: State, snapshot: Snapshot) -> State:
        check_flags(self.flags)
        check_new_names(state, self.tokens)
        special = self.flags.get("special", True)
        flags = Added("", **{"normalized": not special, **self.flags})[1:]
        fresh = [text for text in dict.fromkeys(self.tokens) if text not in state.added_ids]
        added, next_id = dict(state.added), state.next_id
        for text, id_ in zip(fresh, map(state.base.id_of, fresh), strict=True):
            if id_ is None:
                id_, next_id = next_id, next_id + 1
            elif not self.promote:
                raise needs_promotion(text, id_)
            added[id_] = Added._make((text, *flags))
        _check_ids_are_free(state, range(state.next_id, next_id))
        extras = listed(state, fresh) if special else state.extras
        return replace(state, added=dict(sorted(added.items())), extras=extras) if fresh else state

    def describe(self, before: State, after: State) -> str:
        fresh = [text for text in dict.fromkeys(self.tokens) if text not in before.added_ids]
        return f"Add {quoted(fresh)}"

    def to_code(self) -> str:
        flags = {name: on for name, on in self.flags.items() if (name, on) != ("special", True)}
        promote = {"promote": True} if self.promote else {}
        return self._call("add", compact(self.tokens), **flags, **promote)


def _check_ids_are_free(state: State, ids: range) -> None:
    check_limit("The largest token id", ids.stop - 1, MAX_TOKEN_ID)
    if ids.start < state.span or any(state.base.tokens(ids.start, ids.stop)):
        for id_ in ids:
            if (holder := state.token(id_)) is not None:
                raise EditError(
                    f"A new token would get id {id_}, which {quote(holder)} already has, because "
                    "the vocabulary's ids have gaps. Rename or claim an existing token instead."
                )
