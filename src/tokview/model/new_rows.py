"""Which tokens are new to a model, and which pieces spelled them before."""

from collections.abc import Collection

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.state import State


def old_pieces(snapshot: Snapshot, state: State, ids: Collection[int]) -> dict[int, list[int]]:
    """How the vocabulary splits each one's text without its added tokens."""
    texts = [state.token(id_) or "" for id_ in ids]
    splits = zip(ids, calls.split_plainly(snapshot, texts), strict=True)
    unknown = snapshot.unknown_id()
    return {id_: [p for p in pieces if p not in (id_, unknown)] for id_, pieces in splits}
