"""What the header shows. It travels as a trait, so it holds nothing that is slow to find."""

from typing import Literal, TypedDict

from tokview.edits.configure import affix_obstacle
from tokview.model.ids import id_updates
from tokview.model.reading import model_facts
from tokview.session.session import Session
from tokview.vocab.summary import display_name, facts

Side = Literal["left", "right"]
_LONGEST_ROLE_TEXT = 200


class Role(TypedDict):
    name: str
    text: str
    id: int | None
    #: A plain attribute, which save_pretrained would drop.
    unsaved: bool


class Settings(TypedDict):
    padding_side: Side | None
    truncation_side: Side | None
    model_max_length: int | None
    split_special_tokens: bool
    clean_up_tokenization_spaces: bool
    add_bos: bool
    add_eos: bool


class ModelSummary(TypedDict):
    name: str
    rows: int
    in_step: bool


class Summary(TypedDict):
    revision: int
    name: str
    facts: list[str]
    size: int
    span: int
    roles: list[Role]
    settings: Settings
    #: Why a setting cannot be changed, by its name.
    locked: dict[str, str]
    read_only: str | None
    can_encode: bool
    has_scores: bool
    steps: int
    undo: str | None
    redo: str | None
    unsaved: bool
    saved_to: str | None
    model: ModelSummary | None


def summary(session: Session) -> Summary:
    history = session.history
    snapshot, state = history.current, history.current.state
    obstacles = {name: affix_obstacle(state, name) for name in ("add_bos", "add_eos")}
    return {
        "revision": history.revision,
        "name": display_name(snapshot),
        "facts": facts(snapshot),
        "size": state.size,
        "span": state.span,
        "roles": [
            Role(
                name=r, text=t[:_LONGEST_ROLE_TEXT], id=state.role_id(r), unsaved=r in state.unsaved
            )
            for r, t in state.roles.items()
        ],
        "settings": {
            "padding_side": state.settings["padding_side"],
            "truncation_side": state.settings["truncation_side"],
            "model_max_length": state.settings["model_max_length"],
            "split_special_tokens": bool(state.settings["split_special_tokens"]),
            "clean_up_tokenization_spaces": bool(state.settings["clean_up_tokenization_spaces"]),
            "add_bos": state.adds_bos,
            "add_eos": state.adds_eos,
        },
        "locked": {name: reason for name, reason in obstacles.items() if reason},
        "read_only": snapshot.read_only,
        "can_encode": snapshot.tokenizer_class is not None,
        "has_scores": state.base.kind == "Unigram",
        "steps": len(history.done),
        "undo": history.done[-1].description if history.done else None,
        "redo": history.undone[-1].description if history.undone else None,
        "unsaved": history.is_unsaved,
        "saved_to": str(history.saved[1]) if history.saved else None,
        "model": _model(session),
    }


def _model(session: Session) -> ModelSummary | None:
    if session.model is None:
        return None
    model, state = model_facts(session.model), session.history.current.state
    in_step = model.rows >= state.span and not id_updates(model, state)
    return {"name": model.name, "rows": model.rows, "in_step": in_step}
