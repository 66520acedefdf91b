"""Appends tokens."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import filterfalse, repeat

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import EditError
from tokview.core.limits import MAX_TOKEN_ID, check_limit
from tokview.core.phrases import joined, quote, quoted
from tokview.core.state import Added, State, many_added
from tokview.edits.base import Edit
from tokview.edits.token_lists import compact
from tokview.edits.validation import (
    check_flags,
    check_new_names,
    check_normalized_forms,
    known_words,
    listed,
    needs_promotion,
)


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
        fresh = list(filterfalse(state.added_ids.__contains__, dict.fromkeys(self.tokens)))
        if not fresh:
            return state
        ordinary = state.base.ids_of(fresh)
        if ordinary and not self.promote:
            raise needs_promotion(ordinary)
        appended = list(filterfalse(ordinary.__contains__, fresh)) if ordinary else fresh
        ids = range(state.next_id, state.next_id + len(appended))
        _check_ids_are_free(state, ids)
        promoted = {id_: Added._make((text, *flags)) for text, id_ in ordinary.items()}
        added = dict(sorted({**state.added, **promoted}.items()))
        added.update(
            zip(ids, many_added(zip(appended, *map(repeat, flags), strict=False)), strict=True)
        )
        new = replace(state, added=added, extras=listed(state, fresh) if special else state.extras)
        if flags[-1]:
            if "normalized" not in self.flags:
                # Many normalizers turn a newline into a space, and every space would then match.
                spaces = [i for i, t in added.items() if t.text.isspace() and i not in state.added]
                added.update({i: added[i]._replace(normalized=False) for i in spaces})
            check_normalized_forms(state, new, promote=self.promote)
        return new

    def without_ordinary(self, snapshot: Snapshot) -> tuple["Add", dict[str, int]]:
        """And the ids of the tokens that were left out."""
        check_new_names(snapshot.state, self.tokens)
        skipped = known_words(snapshot, self.tokens)
        return replace(self, tokens=tuple(t for t in self.tokens if t not in skipped)), skipped

    def describe(self, before: State, after: State) -> str:
        new = (quote(token.text) for id_, token in after.added.items() if id_ not in before.added)
        return f"Add {joined(new, len(after.added) - len(before.added))}"

    def to_code(self) -> str:
        flags = {name: on for name, on in self.flags.items() if (name, on) != ("special", True)}
        return self._call("add", compact(self.tokens), **flags, promote=bool(self.promote))


def kept_flags_note(state: State, texts: Iterable[str], flags: Mapping[str, bool]) -> str | None:
    again = filter(state.added_ids.__contains__, texts)
    kept = [
        t for t in again if not flags.items() <= state.added[state.added_ids[t]].flags().items()
    ]
    if not kept:
        return None
    return f"Already added, so its flags stay: {quoted(kept)}. set_flags() changes them."


def _check_ids_are_free(state: State, ids: range) -> None:
    check_limit("The largest token id", ids.stop - 1, MAX_TOKEN_ID)
    if ids.start < state.span or any(state.base.tokens(ids.start, ids.stop)):
        for id_ in ids:
            if (holder := state.token(id_)) is not None:
                raise EditError(
                    f"A new token would get id {id_}, which {quote(holder)} already has, because "
                    "the vocabulary's ids have gaps. Rename or claim an existing token instead."
                )
