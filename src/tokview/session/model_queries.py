"""Answers questions about the rows of a session's model."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tokview.checks.rows_to_train import find_rows_to_train, find_started_rows
from tokview.core.errors import EditError, InputError
from tokview.core.limits import check_count
from tokview.edits.validation import check_bool, resolve_token
from tokview.model.live.adapters import choose_lora_options, needs_whole_by_default
from tokview.model.live.row_scores import get_token_weights, score_neighbors, score_untrained
from tokview.session.session import Session
from tokview.vocab.matches import Matches
from tokview.vocab.query import Query
from tokview.vocab.slots import find_free_slots

if TYPE_CHECKING:
    import pandas as pd


def find_neighbors(session: Session, token: str | int, n: int) -> "pd.DataFrame":
    """Finds the `n` tokens whose input rows are most like this token's."""
    with session.lock:
        state = session.read("cell").state
        id_ = resolve_token(state, token, InputError)
        model = _require_rows(session)
        return _tabulate_scores(session, score_neighbors(model, state, id_, check_count("n", n)))


def find_untrained(session: Session) -> "pd.DataFrame":
    """Finds the tokens whose input rows look as if training hardly changed them."""
    with session.lock:
        snapshot = session.read("cell")
        inputs = get_token_weights(_require_rows(session))[0]
        slots = find_free_slots(snapshot.state)
        scores = score_untrained(inputs, snapshot.state, slots, or_barely=True)
        scores |= dict.fromkeys(find_started_rows(snapshot, inputs), 1.0)
        return _tabulate_scores(session, scores)


def choose_peft_options(session: Session, whole: bool | None) -> dict[str, Any]:
    """Chooses the keywords with which `LoraConfig` trains the rows that need training."""
    model = session.attached.model
    if model is None:
        raise EditError("This needs a loaded model. Load it, and pass it as model=.")
    subject = session.subject()
    if whole is None:
        whole = needs_whole_by_default(model)
    check_bool("whole", whole)
    if rowless := subject.facts.ids_without_row(subject.state):
        raise EditError(f"The model has no row for {subject.name(rowless)}. Sync it first.")
    return choose_lora_options(model, find_rows_to_train(subject), whole=whole)


def _require_rows(session: Session) -> Any:
    try:
        return session.attached.load_rows()
    except EditError as error:
        raise InputError(f"This needs a model's weights. {error.reason}") from None


def _tabulate_scores(session: Session, scores: Mapping[int, float]) -> "pd.DataFrame":
    """Gives the vocabulary's table for the scored ids, the highest score first."""
    frame = Matches(session.read("keystroke"), Query(ids=tuple(scores))).to_pandas()
    frame["score"] = frame["id"].map(scores).astype(float)
    return frame.sort_values("score", ascending=False, kind="stable", ignore_index=True)
