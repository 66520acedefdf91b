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

_ADDED = "An added token is matched whole, before the model runs."
HOW_MODELS_SPLIT = {
    "BPE": "The merge with the lowest rank is applied until none fits.",
    "WordPiece": "The longest token that fits is taken, from the left.",
    "Unigram": "Of all the ways to split it, this has the highest total score.",
    "WordLevel": "The whole piece is looked up.",
}


class Merge(NamedTuple):
    """One step of BPE."""

    rank: int
    left: str
    right: str
    #: The piece's symbols after this merge.
    symbols: list[str]


class Piece(NamedTuple):
    """What the pre-tokenizer hands to the model, or an added token, and how it is split."""

    text: str
    ids: list[int]
    tokens: list[str]
    merges: list[Merge]
    how: str

    @property
    def merged_at(self) -> list[int]:
        """For each merge, the position of the new symbol among its `symbols`."""
        positions = []
        before = None
        for merge in self.merges:
            if before is None:  # Until now, no symbol was longer than a letter.
                left = merge.left
                is_new = [symbol != left and symbol.startswith(left) for symbol in merge.symbols]
            else:
                is_new = [new != old for new, old in zip(merge.symbols, before, strict=False)]
            positions.append(is_new.index(True))
            before = merge.symbols
        return positions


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


def explain(snapshot: Snapshot, text: str, *, with_merges: bool = True) -> Explanation:
    """Explains how a text is split when it stands alone."""
    check_unicode("The word", text)
    check_limit("The length of a word to explain", len(text), MAX_QUERY_CHARS)
    snapshot.require("offsets", InputError)
    state = snapshot.state
    encoded = calls.encode(snapshot, text, add_special_tokens=False)
    normalized: list[str] = []
    pieces: list[Piece] = []

    def explain_stretch(start: int, end: int) -> None:
        """Explains a stretch between added tokens."""
        if end > start:
            stretch, splits = calls.run_stages(snapshot, text[start:end], is_start=start == 0)
            normalized.append(stretch)
            pieces.extend(_explain_piece(state, piece, ids, with_merges) for piece, ids in splits)

    explained = 0
    for id_, (start, end) in zip(encoded.ids, encoded.offsets or (), strict=True):
        if not _is_matched_whole(snapshot, id_, text[start:end]):
            continue
        # Trimmed offsets leave out the spaces that the token swallows.
        if state.added[id_].lstrip:
            start = max(explained, len(text[:start].rstrip()))
        if state.added[id_].rstrip:
            end = len(text) - len(text[end:].lstrip())
        explain_stretch(explained, start)
        pieces.append(_explain_added(state, text[start:end], id_))
        normalized.append(text[start:end])
        explained = end
    explain_stretch(explained, len(text))
    return Explanation(text, "".join(normalized), pieces)


def explain_in_context(snapshot: Snapshot, text: str, span: tuple[int, int]) -> Explanation:
    """Explains the tokens of a text that overlap `span`.

    No merge crosses the edge of a final token, so those of the span can be replayed alone.
    """
    check_text("The text", text)
    if not _is_span_of(text, span):
        raise InputError(f"span must be (start, end) within the text, not {quote(span)}.")
    span_start, span_end = span
    check_limit("The length of a word to explain", span_end - span_start, MAX_QUERY_CHARS)
    snapshot.require("offsets", InputError)
    state = snapshot.state
    encoded = calls.encode(snapshot, text, add_special_tokens=False)
    ids = encoded.ids
    offsets = encoded.offsets or []
    word_numbers = encoded.words or []
    # The offsets of a token that is all spaces may be trimmed to nothing.
    inside = [
        position
        for position, (start, end) in enumerate(offsets)
        if min(start, end - 1) < span_end and end > span_start
    ]

    def slice_text(position: int) -> str:
        start, end = offsets[position]
        return text[start:end]

    def is_added(position: int) -> bool:
        return _is_matched_whole(snapshot, ids[position], slice_text(position))

    normalized = ""
    pieces = []
    for are_added, run in groupby(inside, is_added):
        positions = list(run)
        first = positions[0]
        start = offsets[first][0]
        end = offsets[positions[-1]][1]
        if are_added:
            for position in positions:
                pieces.append(_explain_added(state, slice_text(position), ids[position]))
            normalized += text[start:end]
            continue
        if not pieces:
            start = min(span_start, start)
        is_inner = first > 0 and not is_added(first - 1)
        normalized += _normalize(snapshot, text[start:end], is_inner=is_inner)
        for _, word in groupby(positions, lambda position: word_numbers[position]):
            tokens = [(ids[position], slice_text(position)) for position in word]
            piece = _rebuild_model_input(snapshot, tokens)
            pieces.append(_explain_piece(state, piece, [id_ for id_, _ in tokens]))
    return Explanation(text[span_start:span_end], normalized, pieces)


def _is_span_of(text: str, span: object) -> bool:
    if not isinstance(span, tuple | list) or len(span) != 2:
        return False
    start, end = span
    return type(start) is int and type(end) is int and 0 <= start < end <= len(text)


def _is_matched_whole(snapshot: Snapshot, id_: int, covered_text: str) -> bool:
    """Tells whether this id was matched as an added token.

    The model also gives the unknown token, so an added id alone does not mean a match.
    """
    added = snapshot.state.added.get(id_)
    return added is not None and (id_ != snapshot.unknown_id() or added.text in covered_text)


def _normalize(snapshot: Snapshot, text: str, *, is_inner: bool) -> str:
    """Normalizes a stretch. An inner one is put behind a letter, so that it starts no text."""
    lead = "a" if is_inner else ""
    whole, _ = calls.run_stages(snapshot, lead + text, is_start=False)
    normalized_lead, _ = calls.run_stages(snapshot, lead, is_start=False)
    return whole.removeprefix(normalized_lead)


def _rebuild_model_input(snapshot: Snapshot, tokens: list[tuple[int, str]]) -> str:
    """Rebuilds what the model split into these ids. Each comes with the text that it covers."""
    spelling = snapshot.state.spelling
    data = b""
    for id_, covered_text in tokens:
        token = snapshot.state.token(id_) or ""
        if id_ == snapshot.unknown_id():
            data += _normalize(snapshot, covered_text, is_inner=True).encode()
        elif spelling.byte_fallback and (byte := FALLBACK_BYTE.fullmatch(token)):
            data += bytes.fromhex(byte[1])
        else:
            token = token.removeprefix(spelling.continuation or "")
            data += token.removesuffix(spelling.word_end or "").encode()
    return data.decode(errors="replace")


def _explain_added(state: State, text: str, id_: int) -> Piece:
    return Piece(text, [id_], [state.added[id_].text], [], _ADDED)


def _explain_piece(state: State, text: str, ids: list[int], with_merges: bool = True) -> Piece:
    tokens = [state.token(id_) or "" for id_ in ids]
    how = HOW_MODELS_SPLIT.get(state.base.kind, "")
    if state.base.kind != "BPE" or not with_merges:
        return Piece(text, ids, tokens, [], how)
    merges, symbols = _replay_merges(state, text)
    if symbols != tokens and tokens == [text]:
        return Piece(text, ids, tokens, [], "It is a token, and this model then skips merging.")
    if symbols != tokens:
        how += " A symbol that is not a token becomes bytes or the unknown token."
    return Piece(text, ids, tokens, merges, how)


def _replay_merges(state: State, piece: str) -> tuple[list[Merge], list[str]]:
    """Runs BPE on a piece. Gives each merge that applies, and the symbols that are left."""
    keys, ranks = state.base.derived("merge ranks", _build_rank_table)
    no_rank = len(keys)
    prefix = state.spelling.continuation or ""
    symbols = list(piece[:1]) + [prefix + char for char in piece[1:]]
    if symbols:
        symbols[-1] += state.spelling.word_end or ""
    merges: list[Merge] = []
    while len(symbols) > 1 and len(keys):
        pairs = np.array([_pack_pair(state.base, *pair) for pair in pairwise(symbols)])
        nearest = np.minimum(np.searchsorted(keys, pairs), len(keys) - 1)
        pair_ranks = np.where(keys[nearest] == pairs, ranks[nearest], no_rank)
        best = int(pair_ranks.argmin())
        if pair_ranks[best] == no_rank:
            break
        left, right = symbols[best : best + 2]
        symbols = [*symbols[:best], left + right.removeprefix(prefix), *symbols[best + 2 :]]
        merges.append(Merge(int(pair_ranks[best]), left, right, symbols))
    return merges, symbols


def _build_rank_table(base: Vocabulary) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
    """Gives the packed pairs in order, and their ranks: 4 MB on Llama 3, where a dict takes 60."""
    pairs = (_pack_pair(base, left, right) for left, right in base.merges() or ())
    keys = np.fromiter(pairs, np.int64)
    order = np.argsort(keys, kind="stable")
    return keys[order], order


def _pack_pair(base: Vocabulary, left: str, right: str) -> int:
    """Packs the ids of two tokens into one number. Gives -1 if either is no token."""
    left_id = base.id_of(left)
    right_id = base.id_of(right)
    if left_id is None or right_id is None:
        return -1
    return left_id * (MAX_TOKEN_ID + 1) + right_id
