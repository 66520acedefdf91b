"""Which pieces spelled a token before it was one."""

from collections.abc import Collection

from tokview.backends import calls
from tokview.backends.rust_vocabulary import RustVocabulary
from tokview.backends.snapshot import Snapshot
from tokview.core.resplitting import Resplitter
from tokview.core.state import State


def old_pieces(snapshot: Snapshot, state: State, ids: Collection[int]) -> dict[int, list[int]]:
    """How the vocabulary splits each one's text without its added tokens, and without `ids`."""
    base, absent = state.base, set(ids)
    texts = {id_: state.token(id_) or "" for id_ in ids}
    has_pieces = isinstance(base, RustVocabulary) and base.kind != "WordLevel"
    learned = {id_ for id_ in ids if has_pieces and id_ not in state.added}
    added = [id_ for id_ in ids if id_ not in learned]
    splits = dict(zip(added, calls.split_plainly(snapshot, [texts[i] for i in added]), strict=True))
    if learned:
        assert isinstance(base, RustVocabulary)
        resplitter = Resplitter(base.table())
        smaller = {
            i: resplitter.pieces(texts[i], lambda own: own not in absent) or [] for i in learned
        }
        # An added token may be spelled with learned ones, which have no rows yet either.
        splits = {
            i: [p for own in splits[i] for p in smaller.get(own, [own])] for i in added
        } | smaller
    unknown = snapshot.unknown_id()
    return {id_: [piece for piece in splits[id_] if piece not in (id_, unknown)] for id_ in ids}
