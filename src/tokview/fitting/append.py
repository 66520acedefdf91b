"""A tokenizer's state with more tokens in its model's own vocabulary."""

import gc
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tokview.backends.rust_vocabulary import RustVocabulary, model_options
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import EditError
from tokview.core.limits import MAX_TOKEN_ID, check_limit
from tokview.core.phrases import quote
from tokview.core.piece_table import Merge, NewToken, PieceTable, merged
from tokview.core.state import State

#: What a Unigram token scores above its pieces, for each token that it saves. So little that it
#: wins only where those very pieces stood.
_SCORE_BONUS = 2**-10
#: Multiples of this have few digits and add up exactly, so every loader breaks a tie alike.
_SCORE_STEP = 2**-12
_KINDS = ("BPE", "WordPiece", "Unigram")


def obstacle(snapshot: Snapshot) -> str | None:
    """Why its vocabulary can neither grow nor be pruned."""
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
    if "dropout" in model_options(base.model):
        return "With BPE dropout it splits at random. Set the model's dropout to None first."
    return None


def check_can_fit(snapshot: Snapshot) -> None:
    if reason := obstacle(snapshot):
        raise EditError(reason)


def table_of(state: State) -> PieceTable:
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


def with_table(state: State, table: PieceTable) -> State:
    assert isinstance(state.base, RustVocabulary)
    return replace(state, base=state.base.successor(table))


def score_above(pieces: Sequence[float]) -> float:
    return math.ceil(sum(pieces) / _SCORE_STEP) * _SCORE_STEP + _SCORE_BONUS * (len(pieces) - 1)


def text_of(token: NewToken, state: State) -> str:
    if isinstance(token, str):
        return token
    left, right = token
    return merged(left, right, state.spelling.continuation) if isinstance(right, str) else left


def grown(state: State, table: PieceTable, tokens: Sequence[NewToken]) -> State:
    """They get the ids after the last one, in order."""
    placed: dict[str, int] = {}
    merges: list[Merge] = []
    scores: dict[int, float] = {}
    for id_, token in enumerate(tokens, state.exact_span()):
        text = text_of(token, state)
        if (known := placed.get(text, state.id_of(text))) is not None:
            raise EditError(f"{quote(text)} is in the vocabulary already, with id {known}.")
        left, right = (token, None) if isinstance(token, str) else token
        if isinstance(right, str):
            for piece in (left, right):
                if piece not in placed and piece not in table.ids:
                    raise EditError(
                        f"The merge {quote(token)} needs {quote(piece)}, which is not in the "
                        "vocabulary. It was learned for another tokenizer."
                    )
            merges.append((left, right))
        elif table.kind == "Unigram":
            scores[id_] = table.lowest_score if right is None else right
        if right is not None and table.kind != ("BPE" if isinstance(right, str) else "Unigram"):
            raise EditError(f"{quote(token)} was not learned for a {table.kind} model like this.")
        placed[text] = id_
    return with_more(state, table, {id_: text for text, id_ in placed.items()}, merges, scores)


def with_more(
    state: State,
    table: PieceTable,
    tokens: Mapping[int, str],
    merges: Sequence[Merge],
    scores: Mapping[int, float],
) -> State:
    """Added tokens that lie before a new one enter the model too, or their ids would move."""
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
    return with_table(state, table.with_more({**entered, **tokens}, merges, scores))
