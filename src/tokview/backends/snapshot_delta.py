"""An earlier snapshot, stored as what differs from a later one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

from tokview.backends.compat.attributes import MUTABLE
from tokview.backends.snapshot import Snapshot
from tokview.core.state import Added
from tokview.core.writes import ABSENT

Delta = Callable[[Any], Any]
#: A container of up to this many items is not worth taking apart.
_SMALL = 200


def delta(old: Any, new: Any) -> Delta | None:
    """A function that turns `old` into `new` without changing it. None if they are the same."""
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
    """Objects of the libraries count by identity, since their `==` may overlook flags or raise."""
    return value if type(value) in (str, int, Added) else (id(value),)


def _replaced(new: Any, _old: Any) -> Any:
    return new


def _changed_set(gone: frozenset[Any], come: frozenset[Any], old: frozenset[Any]) -> frozenset[Any]:
    return (old - gone) | come


def _dict_delta(old: dict[Any, Any], new: dict[Any, Any]) -> Delta | None:
    gone = old.keys() - new.keys()
    differing = (key for key, value in new.items() if old.get(key, ABSENT) is not value)
    changed = {key: own for key in differing if (own := delta(old.get(key, ABSENT), new[key]))}
    order = list(new) if len(new) <= _SMALL else []
    if not gone and not changed and (not order or order == list(old)):
        return None
    return partial(_changed_dict, gone, changed, order)


def _changed_dict(
    gone: set[Any], changed: dict[Any, Delta], order: list[Any], old: dict[Any, Any] | None
) -> dict[Any, Any]:
    """Keys that the delta does not know, such as those set since, stay."""
    new = {key: value for key, value in (old or {}).items() if key not in gone}
    new |= {key: own(new.get(key)) for key, own in changed.items()}
    return {key: new[key] for key in order if key in new} | new


def _sequence_delta(old: Sequence[Any], new: Sequence[Any]) -> Delta | None:
    if len(old) == len(new) and list(map(_identity, old)) == list(map(_identity, new)):
        return None
    if len(new) <= _SMALL:
        return partial(_replaced, new)
    places = {_identity(item): at for at, item in enumerate(old)}
    pieces: list[Any] = []  # A slice for each run that `old` has, and the other items themselves.
    for item in new:
        at = places.get(_identity(item))
        if at is None:
            pieces.append(item)
        elif pieces and isinstance(pieces[-1], slice) and pieces[-1].stop == at:
            pieces[-1] = slice(pieces[-1].start, at + 1)
        else:
            pieces.append(slice(at, at + 1))
    return partial(_assembled, type(new), pieces)


def _assembled(kind: Any, pieces: list[Any], old: Sequence[Any] | None) -> Any:
    runs = ((old or ())[piece] if isinstance(piece, slice) else [piece] for piece in pieces)
    return kind(chain.from_iterable(runs))


@dataclass(frozen=True)
class SnapshotDelta:
    #: The earlier snapshot without the parts that grow with the added tokens.
    _rest: Snapshot
    _growing: Delta | None
    #: The other attributes that differ. `ABSENT` for one that it did not have.
    _attributes: Mapping[str, Any]

    @classmethod
    def between(cls, later: Snapshot, earlier: Snapshot) -> "SnapshotDelta":
        state = replace(earlier.state, added={}, extras=())
        rest = replace(earlier.without_caches(), state=state, attributes={}, trie_words=None)
        # The trie is rebuilt from its words.
        names = {*later.attributes, *earlier.attributes} - {*MUTABLE, "tokens_trie"}
        wanted = {name: earlier.attributes.get(name, ABSENT) for name in names}
        differing = {n: v for n, v in wanted.items() if v is not later.attributes.get(n, ABSENT)}
        return cls(rest, delta(_growing_parts(later), _growing_parts(earlier)), differing)

    def earlier(self, later: Snapshot) -> Snapshot:
        """Attributes that the step did not touch stay as they are in `later`."""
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
    return {
        "added": snapshot.state.added,
        "extras": snapshot.state.extras,
        "trie_words": snapshot.trie_words,
        "attributes": {n: value for n, value in snapshot.attributes.items() if n in MUTABLE},
    }
