"""Why a word is split as it is: the normalizer, the pre-tokenizer, then the merges."""

from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.limits import (
    MAX_QUERY_CHARS,
    MAX_TOKEN_ID,
    check_limit,
    check_text,
    check_unicode,
)
from tokview.core.phrases import quote
from tokview.core.report import Outline, Report
from tokview.core.state import State
from tokview.core.vocabulary import Vocabulary
from tokview.vocab.token_info import FALLBACK_BYTE


class Merge(NamedTuple):
    rank: int
    left: str
    right: str
    #: The piece's symbols after this merge.
    symbols: list[str]


def _rank_table(base: Vocabulary) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
    """Sorted pairs of ids and their ranks: 4 MB on Llama 3, where a dict takes 60."""
    pairs = (_key(base, left, right) for left, right in base.merges() or ())
    keys = np.fromiter(pairs, np.int64)
    order = np.argsort(keys, kind="stable")
    return keys[order], order


def _key(base: Vocabulary, left: str, right: str) -> int:
    first, second = base.id_of(left), base.id_of(right)
    return -1 if first is None or second is None else first * (MAX_TOKEN_ID + 1) + second


def replay(state: State, piece: str) -> tuple[list[Merge], list[str]]:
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


_ADDED = "An added token is matched whole, before the model runs."
_HOW = {
    "BPE": "The merge with the lowest rank is applied until none fits.",
    "WordPiece": "The longest token that fits is taken, from the left.",
    "Unigram": "Of all the ways to split it, this has the highest total score.",
    "WordLevel": "The whole piece is looked up.",
}


class Piece(NamedTuple):
    text: str
    ids: list[int]
    tokens: list[str]
    merges: list[Merge]
    how: str

    @property
    def merged_at(self) -> list[int]:
        """For each merge, the position of the new symbol among its `symbols`."""
        places, before = [], None
        for merge in self.merges:
            if before is None:  # Until now, no symbol was longer than a letter.
                is_new = (s != merge.left and s.startswith(merge.left) for s in merge.symbols)
            else:
                is_new = (s != was for s, was in zip(merge.symbols, before, strict=False))
            places.append(list(is_new).index(True))
            before = merge.symbols
        return places


@dataclass(frozen=True, repr=False)
class Explanation(Report):
    """Why a word is split as it is. Each of `pieces` has `text`, `ids`, `tokens` and `merges`."""

    text: str
    normalized: str
    pieces: list[Piece]

    def _outline(self) -> Outline:
        lines = [f"normalized: {quote(self.normalized)}"]
        for piece in self.pieces:
            lines.append(f"piece {quote(piece.text)} → {piece.tokens}. {piece.how}")
            for merge in piece.merges:
                lines.append(f"  merge {merge.rank}: {merge.left!r} + {merge.right!r}")
        return Outline(f"Explanation of {quote(self.text)}", lines)


def explain(snapshot: Snapshot, text: str) -> Explanation:
    check_unicode("The word", text)
    check_limit("The length of a word to explain", len(text), MAX_QUERY_CHARS)
    snapshot.require("offsets", InputError)
    state = snapshot.state
    encoded = calls.encode(snapshot, text, add_special_tokens=False)
    normalized, pieces, at = "", [], 0
    spans = [*zip(encoded.ids, encoded.offsets or (), strict=True), (None, (len(text), len(text)))]
    for id_, (start, end) in spans:
        if id_ is not None and not _is_matched_whole(snapshot, id_, text[start:end]):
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
            pieces.append(Piece(text[start:end], [id_], [state.added[id_].text], [], _ADDED))
            normalized += text[start:end]
        at = end
    return Explanation(text, normalized, pieces)


def explain_in_context(snapshot: Snapshot, text: str, span: tuple[int, int]) -> Explanation:
    """No merge crosses the edge of a final token, so those of the span can be replayed alone."""
    check_text("The text", text)
    is_pair = isinstance(span, tuple | list) and len(span) == 2
    if not (
        is_pair and all(type(end) is int for end in span) and 0 <= span[0] < span[1] <= len(text)
    ):
        raise InputError(f"span must be (start, end) within the text, not {quote(span)}.")
    check_limit("The length of a word to explain", span[1] - span[0], MAX_QUERY_CHARS)
    snapshot.require("offsets", InputError)
    encoded = calls.encode(snapshot, text, add_special_tokens=False)
    ids, spans, words = encoded.ids, encoded.offsets or [], encoded.words or []
    # The offsets of a token that is all spaces may be trimmed to nothing.
    inside = [at for at, (a, b) in enumerate(spans) if min(a, b - 1) < span[1] and b > span[0]]

    def source(first: int, last: int) -> str:
        return text[spans[first][0] : spans[last][1]]

    def is_whole(at: int) -> bool:
        return _is_matched_whole(snapshot, ids[at], source(at, at))

    state, normalized, pieces = snapshot.state, "", []
    for whole, run in groupby(inside, is_whole):
        members = list(run)
        first, last = members[0], members[-1]
        if whole:
            pieces += [
                Piece(source(at, at), [ids[at]], [state.added[ids[at]].text], [], _ADDED)
                for at in members
            ]
            normalized += source(first, last)
            continue
        begin = spans[first][0] if pieces else min(span[0], spans[first][0])
        is_inner = first > 0 and not is_whole(first - 1)
        normalized += _normalized(snapshot, text[begin : spans[last][1]], is_inner=is_inner)
        for _, of_word in groupby(members, words.__getitem__):
            tokens = [(ids[at], source(at, at)) for at in of_word]
            pieces.append(_piece(state, _model_input(snapshot, tokens), [id_ for id_, _ in tokens]))
    return Explanation(text[span[0] : span[1]], normalized, pieces)


def _is_matched_whole(snapshot: Snapshot, id_: int, source: str) -> bool:
    """The model also gives the unknown token, so an added id alone does not mean a match."""
    added = snapshot.state.added.get(id_)
    return added is not None and (id_ != snapshot.unknown_id() or added.text in source)


def _normalized(snapshot: Snapshot, text: str, *, is_inner: bool) -> str:
    """Behind a letter, it is spared what the normalizer does to the start of a text."""
    before = "a" if is_inner else ""
    whole, lead = (
        calls.stages(snapshot, part, is_start=False)[0] for part in (before + text, before)
    )
    return whole.removeprefix(lead)


def _model_input(snapshot: Snapshot, tokens: list[tuple[int, str]]) -> str:
    """The text that the model split into these ids, each of which comes with its source."""
    spelling, data = snapshot.state.spelling, b""
    for id_, source in tokens:
        token = snapshot.state.token(id_) or ""
        if id_ == snapshot.unknown_id():
            data += _normalized(snapshot, source, is_inner=True).encode()
        elif spelling.byte_fallback and (byte := FALLBACK_BYTE.fullmatch(token)):
            data += bytes.fromhex(byte[1])
        else:
            token = token.removeprefix(spelling.continuation or "")
            data += token.removesuffix(spelling.word_end or "").encode()
    return data.decode(errors="replace")


def _piece(state: State, text: str, ids: list[int]) -> Piece:
    tokens, how = [state.token(id_) or "" for id_ in ids], _HOW.get(state.base.kind, "")
    if state.base.kind != "BPE":
        return Piece(text, ids, tokens, [], how)
    merges, symbols = replay(state, text)
    if symbols != tokens and tokens == [text]:
        return Piece(text, ids, tokens, [], "It is a token, and this model then skips merging.")
    if symbols != tokens:
        how += " A symbol that is not a token becomes bytes or the unknown token."
    return Piece(text, ids, tokens, merges, how)
