"""What a new row starts from: the rows of the pieces that spelled its token before."""

from collections.abc import Collection

from tokview.backends import calls
from tokview.backends.rust_vocabulary import RustVocabulary
from tokview.backends.snapshot import Snapshot
from tokview.core.resplitting import Resplitter
from tokview.core.row_map import Mix
from tokview.core.state import State

#: Both were chosen by measuring; docs/performance.md has the figures.
_SHARE_OF_THE_PIECES = 0.85
_SHARE_OF_THE_NEXT = 0.95


def choose_starts(snapshot: Snapshot, state: State, ids: Collection[int]) -> dict[int, Mix]:
    """Gives the mix of old rows that each of these tokens starts from."""
    starts = {}
    for id_, pieces in old_pieces(snapshot, state, ids).items():
        starts[id_] = Mix(pieces) if id_ in state.added else _mix_learned(pieces)
    return starts


def _mix_learned(pieces: list[int]) -> Mix:
    """Weighs the pieces of a learned token.

    Earlier pieces count a little more, or "on" and "no" would start alike. A part comes from the
    mean of all rows, so that thousands of new tokens do not each bid for every text that has one
    of their pieces.
    """
    weights = [_SHARE_OF_THE_NEXT**position for position in range(len(pieces))]
    return Mix(pieces, [_SHARE_OF_THE_PIECES * weight / sum(weights) for weight in weights])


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
