"""Why a word is split as it is: the normalizer, the pre-tokenizer, then the merges."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core import static_html
from tokview.core.errors import InputError
from tokview.core.json_ready import PlainData
from tokview.core.limits import MAX_QUERY_CHARS, MAX_TOKEN_ID, check_limit, check_unicode
from tokview.core.phrases import quote
from tokview.core.state import State
from tokview.core.vocabulary import Vocabulary

_HOW = {
    "BPE": "The merge with the lowest rank is applied until none fits.",
    "WordPiece": "The longest token that fits is taken, from the left.",
    "Unigram": "Of all the ways to split it, this has the highest total score.",
    "WordLevel": "The whole piece is looked up.",
}


class Merge(NamedTuple):
    rank: int
    left: str
    right: str
    #: The piece's symbols after this merge.
    symbols: list[str]


class Piece(NamedTuple):
    text: str
    ids: list[int]
    tokens: list[str]
    merges: list[Merge]
    how: str


@dataclass(frozen=True, repr=False)
class Explanation(PlainData):
    """Why a word is split as it is. Each of `pieces` has `text`, `ids`, `tokens` and `merges`."""

    text: str
    normalized: str
    pieces: list[Piece]

    def __repr__(self) -> str:
        lines = [f"text        {quote(self.text)}", f"normalized  {quote(self.normalized)}"]
        for piece in self.pieces:
            lines.append(f"piece       {quote(piece.text)} → {piece.tokens}. {piece.how}")
            lines += (f"  merge {m.rank:<7} {m.left!r} + {m.right!r}" for m in piece.merges)
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return str(static_html.tag("pre", repr(self)))


def explain(snapshot: Snapshot, text: str) -> Explanation:
    check_unicode("The word", text)
    check_limit("The length of a word to explain", len(text), MAX_QUERY_CHARS)
    snapshot.require("offsets", InputError)
    state = snapshot.state
    encoded = calls.encode(snapshot, text, add_special_tokens=False)
    normalized, pieces, at = "", [], 0
    spans = [*zip(encoded.ids, encoded.offsets or (), strict=True), (None, (len(text), len(text)))]
    for id_, (start, end) in spans:
        # The model also gives the unknown token, so an added id alone does not mean a match.
        matched = (
            id_ is not None
            and id_ in state.added
            and (id_ != snapshot.unknown_id() or state.added[id_].text in text[start:end])
        )
        if id_ is not None and not matched:
            continue
        if id_ is not None:  # Trimmed offsets leave out the spaces that the token swallows.
            if state.added[id_].lstrip:
                start = max(at, len(text[:start].rstrip()))
            if state.added[id_].rstrip:
                end = len(text) - len(text[end:].lstrip())
        if start > at:
            plain, found = calls.stages(snapshot, text[at:start], is_start=at == 0)
            normalized += plain
            pieces += [_piece(state, piece, ids) for piece, ids in found]
        if id_ is not None:
            how = "An added token is matched whole, before the model runs."
            pieces.append(Piece(text[start:end], [id_], [state.added[id_].text], [], how))
            normalized += text[start:end]
        at = end
    return Explanation(text, normalized, pieces)


def _piece(state: State, text: str, ids: list[int]) -> Piece:
    tokens, how = [state.token(id_) or "" for id_ in ids], _HOW.get(state.base.kind, "")
    if state.base.kind != "BPE":
        return Piece(text, ids, tokens, [], how)
    merges, symbols = _replay(state, text)
    if symbols != tokens and tokens == [text]:
        return Piece(text, ids, tokens, [], "It is a token, and this model then skips merging.")
    if symbols != tokens:
        how += " A symbol that is not a token becomes bytes or the unknown token."
    return Piece(text, ids, tokens, merges, how)


def _rank_table(base: Vocabulary) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
    """Sorted pairs of ids and their ranks: 4 MB on Llama 3, where a dict takes 60."""
    pairs = (_key(base, left, right) for left, right in base.merges() or ())
    keys = np.fromiter(pairs, np.int64)
    order = np.argsort(keys, kind="stable")
    return keys[order], order


def _key(base: Vocabulary, left: str, right: str) -> int:
    first, second = base.id_of(left), base.id_of(right)
    return -1 if first is None or second is None else first * (MAX_TOKEN_ID + 1) + second


def _replay(state: State, piece: str) -> tuple[list[Merge], list[str]]:
    keys, ranks = state.base.derived("merge ranks", _rank_table)
    prefix = state.spelling.continuation or ""
    symbols = [char if at == 0 else prefix + char for at, char in enumerate(piece)]
    if symbols:
        symbols[-1] += state.spelling.word_end or ""
    merges: list[Merge] = []
    while len(symbols) > 1 and len(keys):
        wanted = np.array([_key(state.base, *pair) for pair in pairwise(symbols)])
        found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        fitting = np.where(keys[found] == wanted, ranks[found], len(keys))
        at = int(fitting.argmin())
        if fitting[at] == len(keys):
            break
        left, right = symbols[at : at + 2]
        symbols = [*symbols[:at], left + right.removeprefix(prefix), *symbols[at + 2 :]]
        merges.append(Merge(int(fitting[at]), left, right, symbols))
    return merges, symbols
