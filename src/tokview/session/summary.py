"""The tokenizer and its history in brief. It holds nothing that is slow to find."""

from dataclasses import dataclass, replace
from typing import Literal, TypedDict, get_args

from markupsafe import Markup

from tokview.backends.snapshot import Snapshot
from tokview.core.choices import Ability
from tokview.core.phrases import join_phrases, printable, quote
from tokview.core.report import Outline, Report
from tokview.edits.configure import find_affix_obstacle
from tokview.model.in_step import ModelGaps
from tokview.session.attached import Attached
from tokview.session.history import History
from tokview.vocab.overview import choose_display_name, list_facts, render_static_page

End = Literal["left", "right"]


@dataclass(frozen=True)
class Role:
    """A role, such as "eos_token", with its token."""

    name: str
    text: str
    id: int | None
    #: A plain attribute, which save_pretrained would drop.
    unsaved: bool


class Settings(TypedDict):
    """The settings that a widget can change."""

    padding_side: End | None
    truncation_side: End | None
    model_max_length: int | None
    split_special_tokens: bool
    clean_up_tokenization_spaces: bool
    add_bos: bool
    add_eos: bool


@dataclass(frozen=True)
class ModelSummary:
    """What the header shows of the attached model."""

    name: str
    #: None for files that do not say.
    rows: int | None
    in_step: bool
    #: Otherwise only its files were read.
    loaded: bool = True
    #: Its rows can be read and changed. Those of files need torch, among other things.
    has_rows: bool = True
    #: A step changed the model since its weights were last saved.
    unsaved: bool = False
    #: Why it is out of step. Ids can be set without the weights, and rows cannot.
    lacks_rows: bool = False
    has_other_ids: bool = False
    #: False for a folder that has only configs.
    has_weights: bool = True
    #: It is loaded and generates, so it has losses and replies.
    can_reply: bool = False


@dataclass(frozen=True, repr=False)
class Summary(Report):
    """What the header of a widget shows. It displays as text or HTML."""

    #: Grows whenever the tokenizer, its history or its model changes.
    revision: int
    name: str
    facts: list[str]
    #: How many tokens there are, and one more than the highest id.
    size: int
    span: int
    roles: list[Role]
    settings: Settings
    #: Why a setting cannot be changed, by its name.
    locked: dict[str, str]
    can: dict[Ability, bool]
    #: Why it cannot be edited.
    read_only: str | None
    has_scores: bool
    steps: int
    #: The descriptions of the steps that `undo` and `redo` would take.
    undo: str | None
    redo: str | None
    unsaved: bool
    saved_to: str | None
    model: ModelSummary | None
    _snapshot: Snapshot

    def to_text(self, title: str) -> str:
        """Writes the summary under another `title`, such as the class of a widget."""
        return replace(self._outline(), title=f"{title}: {self.name}").to_text()

    def _outline(self) -> Outline:
        shown = join_phrases(map(_describe_role, self.roles), len(self.roles), most=8) or "none"
        return Outline(f"Summary: {self.name}", [", ".join(self.facts), f"roles: {shown}"])

    def _html(self) -> Markup:
        return Markup(render_static_page(self._snapshot))


def _describe_role(role: Role) -> str:
    named = f"{role.name.removesuffix('_token')} {quote(role.text)}"
    return named if role.id is None else f"{named} ({role.id})"


def summarize(history: History, attached: Attached) -> Summary:
    """Summarizes a session as it was at its last read."""
    snapshot = history.current
    state = snapshot.state
    roles = [
        Role(name, text, state.role_id(name), unsaved=name in state.unsaved)
        for name, text in state.roles.items()
    ]
    obstacles = {name: find_affix_obstacle(state, name) for name in ("add_bos", "add_eos")}
    return Summary(
        revision=history.revision,
        name=printable(choose_display_name(snapshot)),
        facts=list_facts(snapshot),
        size=state.size,
        span=state.span,
        roles=roles,
        settings={
            "padding_side": state.settings["padding_side"],
            "truncation_side": state.settings["truncation_side"],
            "model_max_length": state.settings["model_max_length"],
            "split_special_tokens": bool(state.settings["split_special_tokens"]),
            "clean_up_tokenization_spaces": bool(state.settings["clean_up_tokenization_spaces"]),
            "add_bos": state.adds_bos,
            "add_eos": state.adds_eos,
        },
        locked={name: reason for name, reason in obstacles.items() if reason},
        can={ability: snapshot.can(ability) for ability in get_args(Ability)},
        read_only=snapshot.cannot.get("edit"),
        has_scores=state.base.kind == "Unigram",
        steps=len(history.done),
        undo=history.done[-1].step.description if history.done else None,
        redo=history.undone[-1].step.description if history.undone else None,
        unsaved=history.is_unsaved or _has_unsaved_ids(history, attached),
        saved_to=str(history.saved.receipt.folder) if history.saved else None,
        model=_summarize_model(history, attached),
        _snapshot=snapshot,
    )


def _has_unsaved_ids(history: History, attached: Attached) -> bool:
    """Tells whether a fix has set ids for a model's files that no save has written."""
    edits = attached.checkpoint.unsaved if attached.checkpoint else {}
    return bool(edits) and not (history.saved and history.saved.config_edits == edits)


def _summarize_model(history: History, attached: Attached) -> ModelSummary | None:
    is_shown = attached.model is not None or history.checkpoint_is_named
    model = attached.facts() if is_shown else None
    if model is None:
        return None
    state = history.current.state
    gaps = ModelGaps(model, state)
    # Scanning the rows takes longest, so it is done only if it can change the answer.
    is_in_step = gaps.is_in_step and attached.rows.compute_status(state).is_in_step
    has_rows = model.why_no_rows is None
    if has_rows and attached.rows.may_lack_starts(state):
        is_in_step = False
    return ModelSummary(
        model.name,
        model.rows,
        in_step=is_in_step,
        loaded=model.is_loaded,
        has_rows=has_rows,
        unsaved=attached.is_model_unsaved,
        lacks_rows=gaps.lacks_rows,
        has_other_ids=gaps.has_ids_to_set,
        has_weights=attached.checkpoint is None or attached.checkpoint.has_weights,
        can_reply=model.is_loaded and model.task == "generate",
    )
