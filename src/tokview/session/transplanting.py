"""Makes a copy of a session's model for another tokenizer."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from tokview.backends.progress_bars import report_progress
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import EditError, InputError
from tokview.core.limits import MAX_TOKEN_ID, check_limit
from tokview.core.phrases import count, join_phrases, quote, quote_all
from tokview.core.plan import Key
from tokview.core.progress import Progress
from tokview.core.report import Outline
from tokview.core.row_map import Mix, RowMap
from tokview.core.state import State
from tokview.data.open_data import ReadOptions
from tokview.fitting.transplant import TokenMatch, match_tokens
from tokview.formats.hf.origin import find_sure_origin
from tokview.model.config_ids import find_id_updates, translate_ids
from tokview.model.configs import ID_KEY, ROLE_KEYS, Configs
from tokview.model.facts import ModelFacts, as_id_list
from tokview.model.files.checkpoint import Checkpoint, holds_model
from tokview.model.in_step import RowStatus
from tokview.model.live.copying import check_can_copy
from tokview.model.live.runner import Runner
from tokview.running.evaluation import Reader
from tokview.running.training import DEFAULT_TOKENS, Training
from tokview.session.copies import DerivedCopy, make_twin
from tokview.session.model_runs import train_new_rows
from tokview.session.opening import open_copy
from tokview.session.session import Session
from tokview.vocab.overview import choose_display_name

_ENCODER_ROLES = ("cls_token", "sep_token", "mask_token")
_NO_PROCESSOR = "The processor is not part of the copy. Give it the new tokenizer yourself."


@dataclass(frozen=True, repr=False, eq=False)
class Transplant(DerivedCopy):
    """A copy of a model for another tokenizer, with a copy of that. Yours are as they were."""

    _plain_names = ("rows", "copied", "started", "dropped", "notes")

    #: The model's, with any padding.
    rows: int
    #: How many of the new tokens have the row of an old one.
    copied: int
    #: How many start from the rows of their old pieces, and so need training.
    started: int
    #: How many old tokens the new tokenizer lacks.
    dropped: int

    def train_rows(
        self,
        data: Any,
        *,
        tokens: int = DEFAULT_TOKENS,
        progress: Progress | None = None,
        **options: Any,
    ) -> Training:
        """Trains the copy's started rows, as `Workbench(self.tokenizer).train_rows` does.

        Args:
            data: As for `Workbench.train_rows`.
            tokens: As for `Workbench.train_rows`.
            progress: As for `Workbench.train_rows`.
            **options: `columns`, `split` and `encoding`.

        Returns:
            A `Training`.

        Raises:
            EditError: No row was started, or the model is no causal language model.
            InputError: The original was not a loaded model, or the data has too few texts.

        Example:
            >>> texts = [f"Straßenbahn {number}" for number in range(20)]
            >>> other = Workbench(example_tokenizer())
            >>> _ = other.extend(texts, 4)
            >>> Workbench(tok, model).transplant(other).train_rows(texts, tokens=500).rows
            4
        """
        session = self._session
        with session.lock, report_progress(progress) as report:
            edit = train_new_rows(session, data, ReadOptions(**options), tokens, report, None)
            session.apply(edit)
        return edit.trained.training

    def _outline(self) -> Outline:
        lines = [
            f"copied {count(self.copied, 'row')}",
            f"started {count(self.started, 'row')} from old pieces",
            f"dropped {count(self.dropped, 'token')}",
            *(f"note: {note}" for note in self.notes),
        ]
        tokens = count(self.copied + self.started, "token")
        return Outline(f"Transplanted to {tokens}, on {count(self.rows, 'row')}", lines)


def make_transplant(session: Session, source: Session, progress: Progress) -> Transplant:
    """Copies the session's model, with a row for each of the source's tokens."""
    new = source.read()
    new.require("encode", InputError)
    wanted_rows = _find_model_rows(source)
    with session.lock:
        attached = session.attached
        session.find_checkpoint()
        progress("Reading the model's rows", 0, None)
        model = attached.load_rows()
        facts = attached.facts()
        assert facts is not None
        old = session.read()
        gaps = attached.find_gaps(facts, old.state)
        if gaps.row_status.is_foreign:
            old = _open_own_tokenizer(session)
            gaps = replace(gaps, state=old.state, row_status=RowStatus())
        check_can_copy(model, gaps)
        configs = attached.read_configs()

        match = match_tokens(old, new.state, progress)
        _check_keeps_positions(configs, facts, new.state)
        extra_rows = _place_needed_rows(configs, facts, match, new.state)
        size = max(wanted_rows, new.state.exact_span() + len(extra_rows))
        check_limit("The largest token id", size - 1, MAX_TOKEN_ID)
        copied = match.copied | {new_id: old_id for old_id, new_id in extra_rows.items()}
        spare = {id_: Mix(is_chosen=True) for id_ in range(size) if new.state.token(id_) is None}
        row_map = RowMap(size, spare | match.started, copied)
        ids = _choose_ids(configs, facts, match, extra_rows, new.state)
        progress("Making the rows", 0, None)
        moved = attached.copy_model(row_map, ids)

    tokenizer = make_twin(source, new)
    longest = old.state.settings["model_max_length"]
    if longest and getattr(tokenizer, "model_max_length", 0) > longest:
        tokenizer.model_max_length = longest  # The model has no more positions than it had.
    copy = open_copy(source, tokenizer, new, moved, model_of=session)
    notes = list(_describe(old.state, new.state, facts, match, extra_rows))
    if attached.processor is not None:
        notes.append(_NO_PROCESSOR)
    return Transplant(
        tokenizer,
        copy.attached.model,
        match.id_map,
        notes,
        copy,
        None if attached.model is None else Reader(Runner(attached.model), old),
        rows=size,
        copied=len(match.copied),
        started=len(match.started),
        dropped=old.state.size - len(match.id_map),
    )


def _find_model_rows(source: Session) -> int:
    """Finds how many rows the source's own model has, as a draft for it must. 0 if it has none."""
    source.find_checkpoint()
    facts = source.attached.facts()
    snapshot = source.history.current
    if facts is None or source.attached.find_gaps(facts, snapshot.state).row_status.is_foreign:
        facts = None
        folder = source.driver.folder or find_sure_origin(snapshot)
        is_from_hub = source.driver.folder is not None and not source.driver.is_local
        with suppress(InputError):  # A repository may hold only a tokenizer.
            if folder and holds_model(folder):
                facts = Checkpoint(folder).facts()
            elif is_from_hub:
                facts = Checkpoint.open(snapshot.origin).facts()
    return (facts and facts.rows) or 0


def _open_own_tokenizer(session: Session) -> Snapshot:
    """Opens the tokenizer that the model was trained with, where the session has another."""
    files = session.attached.checkpoint
    home = files.home if files else session.history.home
    if home is None:
        name = quote(choose_display_name(session.history.current))
        raise EditError(f"The model was not trained with {name}. Attach it to its own tokenizer.")
    return home.open_tokenizer()


def _check_keeps_positions(configs: Configs, facts: ModelFacts, new: State) -> None:
    pad_id = configs.get_setting("pad_token_id")
    if configs.habits.counts_from_pad and new.role_id("pad_token") != pad_id:
        raise EditError(
            f"{facts.name} numbers its positions from its pad id, {pad_id}. The other tokenizer "
            "must have its pad token at that id too."
        )


def _place_needed_rows(
    configs: Configs, facts: ModelFacts, match: TokenMatch, new: State
) -> dict[int, int]:
    """Gives an id after the vocabulary to each row that the model needs and no token takes.

    A decoder's start is such a row, and so are an image's placeholder and Whisper's languages.
    """
    optional = set(ROLE_KEYS)
    if configs.get_setting("is_encoder_decoder") and new.role_id("pad_token") is None:
        optional.remove("pad_token_id")  # It fills the decoder's input with that.
    needed: list[Any] = []
    for (_, name), value in facts.values.items():
        role = ID_KEY.fullmatch(name)
        is_required = name not in optional and not name.startswith("forced_")
        if isinstance(value, dict):
            needed += value.values()
        elif role and is_required and new.role_id(role[1]) is None:
            needed.append(value)
    new_ids: dict[int, int] = {}
    for old_id in needed:
        has_row = type(old_id) is int and 0 <= old_id < (facts.rows or 0)
        if has_row and old_id not in match.id_map:
            new_ids.setdefault(old_id, new.exact_span() + len(new_ids))
    return new_ids


def _choose_ids(
    configs: Configs,
    facts: ModelFacts,
    match: TokenMatch,
    extra_rows: Mapping[int, int],
    new: State,
) -> dict[Key, Any]:
    """Gives the values of the copy's configs: each id follows its token, and then the roles."""
    ids = translate_ids(configs, {**match.id_map, **extra_rows})
    values = {key: ids.get(key, value) for key, value in facts.values.items()}
    translated = replace(facts, values=values, former_names={}, processor_tokens={})
    ids |= find_id_updates(translated, new)
    if key := facts.stop_key:
        # A tied head cannot tell two tokens with one row apart, so either must end the text.
        stops = as_id_list(ids.get(key, values[key]))
        stop_rows = {match.copied[id_] for id_ in stops if id_ in match.copied}
        twins = [id_ for id_, row in match.copied.items() if row in stop_rows and id_ not in stops]
        if twins:
            ids[key] = [*stops, *twins]
    return ids


def _describe(
    old: State, new: State, facts: ModelFacts, match: TokenMatch, extra_rows: Mapping[int, int]
) -> Iterator[str]:
    """Gives notes on the special tokens, on which a model depends most."""
    for id_, role in match.by_role.items():
        yield (
            f"{quote(new.token(id_))} has the row of {quote(old.token(match.copied[id_]))}, "
            f"since each is the {role}."
        )
    lost_stops = [old.token(id_) for id_ in facts.stops or () if id_ not in match.id_map]
    if lost_stops := [token for token in lost_stops if token]:
        yield (
            f"The model ended its text with {quote_all(lost_stops)}, which the new tokenizer "
            "lacks, so it may not stop. Add that to the new tokenizer first, or train the copy."
        )
    if old.templates and old.templates != new.templates:
        has = "another" if new.templates else "none"
        yield f"The model's own tokenizer has a chat template, and the new one has {has}."
    if extra_rows:
        yield (
            f"The model needs {quote_all([old.token(id_) for id_ in extra_rows])}, which the new "
            f"tokenizer lacks. That is kept in the rows from id {min(extra_rows.values())} on."
        )
    lost_roles = [role for role in _ENCODER_ROLES if role in old.roles and role not in new.roles]
    if lost_roles and facts.task != "generate":
        yield f"The model was trained with a {join_phrases(lost_roles)}, and now has none."
