"""Reads a model's table of pieces, and makes the state in which it has more tokens."""

import gc
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tokview.backends.rust_vocabulary import RustVocabulary, read_model_options
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import EditError
from tokview.core.limits import MAX_TOKEN_ID, check_limit
from tokview.core.phrases import quote
from tokview.core.piece_table import Merge, NewToken, PieceTable, join_pieces
from tokview.core.state import State

#: What a Unigram token scores above its pieces, for each token that it saves. So little that it
#: wins only where those very pieces stood.
_SCORE_BONUS = 2**-10
#: Multiples of this have few digits and add up exactly, so every loader breaks a tie alike.
_SCORE_STEP = 2**-12
_KINDS = ("BPE", "WordPiece", "Unigram")


def find_fitting_obstacle(snapshot: Snapshot) -> str | None:
    """Says why a vocabulary can neither grow nor be pruned. Gives None if it can."""
    base = snapshot.state.base
    if not snapshot.can("encode"):
        return snapshot.cannot["encode"]
    if not isinstance(base, RustVocabulary):
        return (
            f"{snapshot.class_name} is a pure-Python tokenizer, whose vocabulary file tokview "
            "cannot rewrite. Load its Rust-backed (fast) class, if it has one."
        )
    if base.kind not in _KINDS:
        return f"A {base.kind} model has no pieces to join or to fall back on."
    if "dropout" in read_model_options(base.model):
        return "With BPE dropout it splits at random. Set the model's dropout to None first."
    return None


def check_can_fit(snapshot: Snapshot) -> None:
    """Refuses a tokenizer whose vocabulary can neither grow nor be pruned."""
    if reason := find_fitting_obstacle(snapshot):
        raise EditError(reason)


def read_piece_table(state: State) -> PieceTable:
    """Reads the model's tokens, with their merges or scores."""
    assert isinstance(state.base, RustVocabulary)
    # Parsing makes a short-lived list for each merge. So many would set off a full collection,
    # which walks all that the process has imported, and takes longer than the parsing.
    was_collecting = gc.isenabled()
    try:
        gc.disable()
        return state.base.table()
    finally:
        if was_collecting:
            gc.enable()


def replace_piece_table(state: State, table: PieceTable) -> State:
    """Makes the state whose model is built from this table."""
    assert isinstance(state.base, RustVocabulary)
    return replace(state, base=state.base.successor(table))


def score_above(pieces: Sequence[float]) -> float:
    """Gives a Unigram score that just beats the pieces with these scores."""
    return math.ceil(sum(pieces) / _SCORE_STEP) * _SCORE_STEP + _SCORE_BONUS * (len(pieces) - 1)


def spell_token(token: NewToken, state: State) -> str:
    """Gives the stored text of a new token, which may be a merge or have a score."""
    if isinstance(token, str):
        return token
    first, second = token
    if isinstance(second, str):
        return join_pieces(first, second, state.spelling.continuation)
    return first


def append_tokens(state: State, table: PieceTable, tokens: Sequence[NewToken]) -> State:
    """Makes the state in which these tokens have the ids after the last one, in order."""
    placed: dict[str, int] = {}
    merges: list[Merge] = []
    scores: dict[int, float] = {}
    for id_, token in enumerate(tokens, state.exact_span()):
        text = spell_token(token, state)
        known = placed.get(text, state.id_of(text))
        if known is not None:
            raise EditError(f"{quote(text)} is in the vocabulary already, with id {known}.")
        if isinstance(token, str):
            if table.kind == "Unigram":
                scores[id_] = table.lowest_score
        elif isinstance(token[1], str):
            merge = token[0], token[1]
            _check_has_pieces(merge, table, placed)
            _check_kind(token, table, "BPE")
            merges.append(merge)
        else:
            _check_kind(token, table, "Unigram")
            scores[id_] = token[1]
        placed[text] = id_
    return place_tokens(state, table, {id_: text for text, id_ in placed.items()}, merges, scores)


def _check_has_pieces(merge: Merge, table: PieceTable, placed: Mapping[str, int]) -> None:
    for piece in merge:
        if piece not in placed and piece not in table.ids:
            raise EditError(
                f"The merge {quote(merge)} needs {quote(piece)}, which is not in the "
                "vocabulary. It was learned for another tokenizer."
            )


def _check_kind(token: NewToken, table: PieceTable, kind: str) -> None:
    if table.kind != kind:
        raise EditError(f"{quote(token)} was not learned for a {table.kind} model like this.")


def place_tokens(
    state: State,
    table: PieceTable,
    tokens: Mapping[int, str],
    merges: Sequence[Merge],
    scores: Mapping[int, float],
) -> State:
    """Makes the state whose model also has these tokens, at these ids.

    Added tokens that lie before a new one enter the model too, or their ids would move.
    """
    last = max(tokens, default=-1)
    check_limit("The largest token id", last, MAX_TOKEN_ID)
    entered = {
        id_: token.text
        for id_, token in state.added.items()
        if id_ < last and id_ not in table.tokens
    }
    if table.kind == "Unigram":  # Lower than any other way to spell it, so it is never chosen.
        lowest = {id_: table.lowest_score * len(text) - 1 for id_, text in entered.items()}
        scores = {**lowest, **scores}
    return replace_piece_table(state, table.with_more({**entered, **tokens}, merges, scores))
