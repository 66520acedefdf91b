"""An earlier snapshot, stored as what differs from a later one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from tokview.backends.compat.attributes import MUTABLE
from tokview.backends.snapshot import Snapshot
from tokview.core.state import Added
from tokview.core.writes import ABSENT

Delta = Callable[[Any], Any]
#: A container of up to this many items is not worth taking apart.
_SMALL = 200


def make_delta(old: Any, new: Any) -> Delta | None:
    """Makes a function that gives `new` for `old` and changes neither. None if they are equal."""
    if _identity(old) == _identity(new):
        return None
    if type(old) is type(new) is dict:
        return _dict_delta(old, new)
    if type(old) is type(new) is frozenset:
        return partial(_changed_set, old - new, new - old)
    if type(old) is type(new) and type(new) in (list, tuple):
        return _sequence_delta(old, new)
    return partial(_replaced, new)


def _identity(value: Any) -> object:
    """Gives what a value is compared by.

    Objects of the libraries count by identity, since their `==` may overlook flags or raise.
    """
    return value if type(value) in (str, int, Added) else (id(value),)


def _replaced(new: Any, _old: Any) -> Any:
    return new


def _changed_set(
    removed: frozenset[Any], added: frozenset[Any], old: frozenset[Any]
) -> frozenset[Any]:
    return (old - removed) | added


def _dict_delta(old: dict[Any, Any], new: dict[Any, Any]) -> Delta | None:
    """Keeps the removed keys, a delta for each changed value, and the order of a small dict."""
    removed = old.keys() - new.keys()
    changed = {}
    for key, value in new.items():
        old_value = old.get(key, ABSENT)
        if old_value is value:
            continue
        if value_delta := make_delta(old_value, value):
            changed[key] = value_delta
    order = list(new) if len(new) <= _SMALL else []
    is_reordered = bool(order) and order != list(old)
    if not (removed or changed or is_reordered):
        return None
    return partial(_changed_dict, removed, changed, order)


def _changed_dict(
    removed: set[Any], changed: dict[Any, Delta], order: list[Any], old: dict[Any, Any] | None
) -> dict[Any, Any]:
    """Applies a dict's delta. Keys that it does not know, such as those set since, stay."""
    new = {key: value for key, value in (old or {}).items() if key not in removed}
    new |= {key: value_delta(new.get(key)) for key, value_delta in changed.items()}
    return {key: new[key] for key in order if key in new} | new


def _sequence_delta(old: Sequence[Any], new: Sequence[Any]) -> Delta | None:
    """Keeps a short sequence whole, and a long one as slices of `old` and new items."""
    if len(old) == len(new) and list(map(_identity, old)) == list(map(_identity, new)):
        return None
    if len(new) <= _SMALL:
        return partial(_replaced, new)
    places = {_identity(item): index for index, item in enumerate(old)}
    pieces: list[Any] = []  # A slice for each run that `old` has, and the other items themselves.
    for item in new:
        index = places.get(_identity(item))
        if index is None:
            pieces.append(item)
        elif pieces and isinstance(pieces[-1], slice) and pieces[-1].stop == index:
            pieces[-1] = slice(pieces[-1].start, index + 1)
        else:
            pieces.append(slice(index, index + 1))
    return partial(_assembled, type(new), pieces)


def _assembled(kind: Any, pieces: list[Any], old: Sequence[Any] | None) -> Any:
    """Applies a sequence's delta, and gives a list or a tuple, as `kind` says."""
    items: list[Any] = []
    for piece in pieces:
        if not isinstance(piece, slice):
            items.append(piece)
        elif old:
            items += old[piece]
    return kind(items)


@dataclass(frozen=True)
class SnapshotDelta:
    """What a history keeps to get an earlier snapshot back from a later one."""

    #: The earlier snapshot without the parts that grow with the added tokens.
    _rest: Snapshot
    _growing: Delta | None
    #: The other attributes that differ. `ABSENT` for one that it did not have.
    _attributes: Mapping[str, Any]

    @classmethod
    def between(cls, later: Snapshot, earlier: Snapshot) -> "SnapshotDelta":
        """Works out what leads from `later` back to `earlier`."""
        state = replace(earlier.state, added={}, extras=())
        rest = replace(earlier.without_caches(), state=state, attributes={}, trie_words=None)
        # The trie is rebuilt from its words.
        names = {*later.attributes, *earlier.attributes} - {*MUTABLE, "tokens_trie"}
        differing = {}
        for name in names:
            value = earlier.attributes.get(name, ABSENT)
            if value is not later.attributes.get(name, ABSENT):
                differing[name] = value
        return cls(rest, make_delta(_growing_parts(later), _growing_parts(earlier)), differing)

    def earlier(self, later: Snapshot) -> Snapshot:
        """Rebuilds the earlier snapshot.

        Attributes that the step did not touch stay as they are in `later`.
        """
        parts = _growing_parts(later)
        if self._growing:
            parts = self._growing(parts)
        others = {name: value for name, value in later.attributes.items() if name not in MUTABLE}
        attributes = {**others, **self._attributes, **parts["attributes"]}
        added = dict(sorted(parts["added"].items()))
        return replace(
            self._rest.without_caches(),
            state=replace(self._rest.state, added=added, extras=parts["extras"]),
            attributes={name: value for name, value in attributes.items() if value is not ABSENT},
            trie_words=parts["trie_words"],
        )


def _growing_parts(snapshot: Snapshot) -> dict[str, Any]:
    """Gives the parts of a snapshot that grow with its added tokens."""
    return {
        "added": snapshot.state.added,
        "extras": snapshot.state.extras,
        "trie_words": snapshot.trie_words,
        "attributes": {
            name: value for name, value in snapshot.attributes.items() if name in MUTABLE
        },
    }
