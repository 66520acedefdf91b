"""An earlier snapshot, stored as what differs from a later one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from tokview.backends.compat.attributes import MUTABLE
from tokview.backends.snapshot import Snapshot
from tokview.core.delta import Delta, delta
from tokview.core.writes import ABSENT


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
