"""What a new row starts from: the rows of the pieces that spelled its token before."""

from collections.abc import Collection

from tokview.backends import calls
from tokview.backends.rust_vocabulary import RustVocabulary
from tokview.backends.snapshot import Snapshot
from tokview.core.resplitting import Resplitter
from tokview.core.row_map import Mix
from tokview.core.state import State

#: Both were chosen by measuring; docs/performance.md has the figures.
_SHARE_OF_THE_PIECES = 0.88
_SHARE_OF_THE_NEXT = 0.95


def choose_starts(snapshot: Snapshot, state: State, ids: Collection[int]) -> dict[int, Mix]:
    """Gives the mix of old rows that each of these tokens starts from."""
    starts = {}
    for id_, pieces in find_old_pieces(snapshot, state, ids).items():
        starts[id_] = Mix(pieces) if id_ in state.added else mix_pieces(pieces)
    return starts


def mix_pieces(pieces: list[int], share: float = _SHARE_OF_THE_PIECES) -> Mix:
    """Weighs the pieces of a learned token.

    Each piece counts a little less than the one before, or "on" and "no" would start alike, and so
    would ".." and "...". The rest comes from the mean of all rows, so that thousands of new tokens
    do not each bid for every text that has one of their pieces.
    """
    weights = [_SHARE_OF_THE_NEXT**position for position in range(len(pieces))]
    return Mix(pieces, [share * weight / len(pieces) for weight in weights])


def find_old_pieces(snapshot: Snapshot, state: State, ids: Collection[int]) -> dict[int, list[int]]:
    """Splits the text of each of these tokens, without the added tokens and without `ids`."""
    learned = _split_learned(state, ids)
    added = [id_ for id_ in ids if id_ not in learned]
    texts = [state.token(id_) or "" for id_ in added]
    splits = dict(learned)
    for id_, pieces in zip(added, calls.encode_without_added(snapshot, texts), strict=True):
        splits[id_] = []
        for piece in pieces:
            # An added token may be spelled with learned ones, which have no rows yet either.
            splits[id_] += learned.get(piece, [piece])

    unknown = snapshot.unknown_id()
    known_pieces = {}
    for id_ in ids:
        known_pieces[id_] = [piece for piece in splits[id_] if piece not in (id_, unknown)]
    return known_pieces


def _split_learned(state: State, ids: Collection[int]) -> dict[int, list[int]]:
    """Splits those of `ids` that are in the vocabulary itself into tokens that are not in `ids`."""
    base = state.base
    learned = [id_ for id_ in ids if id_ not in state.added]
    if not learned or not isinstance(base, RustVocabulary) or base.kind == "WordLevel":
        return {}
    absent = set(ids)
    resplitter = Resplitter(base.table())
    splits = {}
    for id_ in learned:
        text = state.token(id_) or ""
        splits[id_] = resplitter.pieces(text, lambda piece: piece not in absent) or []
    return splits
