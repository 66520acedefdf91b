"""Brings a model in line with the tokenizer. The only edit that leaves the tokenizer alone."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import EditError, InputError
from tokview.core.limits import MAX_TOKEN_ID, check_count, check_limit, check_text
from tokview.core.phrases import quote
from tokview.core.plan import Key, ModelPlan, Plan, Start
from tokview.core.state import State
from tokview.edits.edit import Edit, Situation, built_in, name_of
from tokview.edits.validation import resolve
from tokview.model.config_ids import id_updates
from tokview.model.facts import ModelFacts, listed_ids
from tokview.model.live.starts import learned_start
from tokview.model.new_rows import old_pieces
from tokview.model.row_status import RowStatus

#: A phrase, ids, a vector, or None for the mean of all rows.
Init = str | list[int] | list[float] | None
NOT_LOADED = "Load the model, and pass it as model= to TokenizerView or Workbench."
_OWN_TOKENIZER = "Load the model's own tokenizer, unless you will train its embeddings anew."


@dataclass(frozen=True)
class SyncModel(Edit):
    init: Mapping[str | int, Init] = field(default_factory=dict)
    pad_to_multiple_of: int | None = None
    #: True for all ids, or the names of those to set.
    ids_only: bool | tuple[str, ...] = False
    #: Tokens at which generation also stops.
    stop_at: tuple[str | int, ...] = ()

    def plan(self, now: Situation) -> Plan:
        state, model = now.state, now.model
        if self.ids_only and (self.init or self.pad_to_multiple_of):
            raise InputError("ids_only=True changes no rows, so it takes no other argument.")
        if model is None:
            raise EditError("No model is attached. Pass model= to TokenizerView or Workbench.")
        status = now.row_status(state)
        if status.is_foreign and not self.force:
            raise EditError(f"{status.fault(state)} {_OWN_TOKENIZER}", remedy="force")
        if self.ids_only:
            change = ModelPlan(model.rows, self._chosen(model, ids_within_rows(model, state)))
        elif model.is_loaded:
            change = self._with_rows(now, model, status)
        else:
            raise EditError(
                f"No model is attached, only its files. {NOT_LOADED} To set just the ids in its "
                "configs, pass ids_only=True."
            )
        if self.stop_at:
            change = replace(change, ids={**change.ids, **self._stops(state, model, change)})
        if self.force and model.is_loaded:
            change = replace(change, handed_on=list(status.renamed))
        named = list(dict.fromkeys(resolve(state, token) for token in self.init))
        return Plan(state, f"Sync the model: {change}", named, model=change)

    def _stops(self, state: State, model: ModelFacts, change: ModelPlan) -> dict[Key, Any]:
        if (key := model.stop_key) is None:
            raise EditError(f"{model.name} does not generate this text, so it has no stop ids.")
        present = listed_ids(change.ids.get(key, model.values[key]))
        wanted = list(dict.fromkeys([*present, *(resolve(state, token) for token in self.stop_at)]))
        return {} if wanted == present else {key: wanted}

    def _chosen(self, model: ModelFacts, updates: dict[Key, Any]) -> dict[Key, Any]:
        if isinstance(self.ids_only, bool):
            return updates
        known = sorted({name for _, name in model.values})
        if unknown := [name for name in self.ids_only if name not in known]:
            raise InputError(f"The model has no {quote(unknown[0])}. It has {quote(known)}.")
        names = {*self.ids_only, *(f"forced_{name}" for name in self.ids_only)}
        return {key: value for key, value in updates.items() if key[1] in names}

    def _with_rows(self, now: Situation, model: ModelFacts, status: RowStatus) -> ModelPlan:
        assert model.rows is not None
        state, has, asked = now.state, model.rows, self.pad_to_multiple_of
        multiple = 1 if asked is None else check_count("pad_to_multiple_of", asked)
        state.exact_span()  # So that `span` knows of ids past a gap.
        needed = max(state.span if model.ids_without_row(state) else 0, has, model.most_rows)
        rows = (needed + multiple - 1) // multiple * multiple
        check_limit("The largest token id", rows - 1, MAX_TOKEN_ID)
        new = [id_ for id_ in range(has, min(rows, state.span)) if state.token(id_) is not None]
        pieces = old_pieces(now.snapshot, state, sorted({*status.blank, *status.misplaced, *new}))
        starts = {
            i: (Start if i in state.added else learned_start)(ids) for i, ids in pieces.items()
        }
        moves = dict(status.moved)
        for token, value in self.init.items():
            starts[resolve(state, token)] = _chosen_start(now, token, value, has)
            moves.pop(resolve(state, token), None)
        updates = id_updates(model, state)
        return ModelPlan(rows, updates, range(has, rows), starts, bool(model.shape_faults), moves)

    def named(self, state: State) -> Edit:
        return replace(self, init={name_of(state, key): self.init[key] for key in self.init})

    def to_code(self) -> str:
        options: dict[str, Any] = {"init": dict(self.init)} if self.init else {}
        if self.pad_to_multiple_of:
            options["pad_to_multiple_of"] = self.pad_to_multiple_of
        if self.ids_only:
            options["ids_only"] = True if self.ids_only is True else list(self.ids_only)
        if self.stop_at:
            options["stop_at"] = list(self.stop_at)
        return self._call("sync_model", **options)


def ids_within_rows(model: ModelFacts, state: State) -> dict[Key, Any]:
    """A pad id past the last row would keep the model from loading."""
    rowless = set(model.ids_without_row(state))
    return {
        key: value
        for key, value in id_updates(model, state).items()
        if not any(type(id_) is int and id_ in rowless for id_ in listed_ids(value))
    }


def as_ids_only(value: Any) -> bool | tuple[str, ...]:
    if isinstance(value, bool):
        return value
    names = tuple(value) if isinstance(value, list | tuple) else ()
    if not (names and all(isinstance(name, str) for name in names)):
        raise InputError(
            f'ids_only must be True, False or names such as ["eos_token_id"]; got {quote(value)}.'
        )
    return names


def as_init(token: Any, value: Any) -> Init:
    """Whole numbers are ids, and any others a vector."""
    plain = built_in(value.tolist() if hasattr(value, "tolist") else value)
    if plain is None or isinstance(plain, str):
        return plain
    items = list(map(built_in, plain)) if isinstance(plain, list | tuple | range) else [plain]
    if items and all(type(item) is int for item in items):
        return items
    is_numbers = all(isinstance(item, int | float) and math.isfinite(item) for item in items)
    if len(items) < 2 or not is_numbers:
        raise InputError(
            f"init for {quote(token)} must be a phrase, ids, one vector of finite numbers or "
            f"None; got {quote(value)}."
        )
    return [float(item) for item in items]


def _chosen_start(now: Situation, token: str | int, value: Init, rows: int) -> Start:
    if value is None:
        return Start(is_chosen=True)
    if isinstance(value, str):
        return Start(_phrase_ids(now.snapshot, token, value, rows), is_chosen=True)
    if isinstance(value[0], float):
        own = resolve(now.state, token)
        return Start(old_pieces(now.snapshot, now.state, [own])[own], value, is_chosen=True)
    if missing := [id_ for id_ in value if not 0 <= id_ < rows]:
        raise EditError(f"init for {quote(token)} names the id {missing[0]}, which has no row.")
    return Start([int(id_) for id_ in value], is_chosen=True)


def _phrase_ids(snapshot: Snapshot, token: str | int, phrase: str, rows: int) -> list[int]:
    check_text(f"The phrase for {quote(token)}", phrase)
    ids = calls.encode(snapshot, phrase, add_special_tokens=False).ids
    own = resolve(snapshot.state, token)
    if any(id_ == own or id_ >= rows for id_ in ids):
        # The phrase holds new tokens, so take the pieces that it had without them.
        [ids] = calls.split_plainly(snapshot, [phrase])
    if not ids or max(ids) >= rows:
        problem = "has a token with no row yet" if ids else "has no tokens"
        raise EditError(f"The phrase {quote(phrase)} for {quote(token)} {problem}.")
    return ids
