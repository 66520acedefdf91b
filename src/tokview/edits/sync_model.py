"""Brings a model in line with the tokenizer. The only edit that leaves the tokenizer alone."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import EditError, InputError
from tokview.core.limits import MAX_TOKEN_ID, check_count, check_limit, check_text
from tokview.core.phrases import count, join_phrases, quote
from tokview.core.plan import Key, ModelPlan, Plan
from tokview.core.row_map import INPUT_EMBEDDINGS, Mix, RowMap
from tokview.core.state import State
from tokview.edits.edit import Edit, Situation, to_built_in, to_token_name
from tokview.edits.validation import resolve_token
from tokview.model.config_ids import find_id_updates, find_settable_ids
from tokview.model.facts import NO_MODEL, ModelFacts, as_id_list
from tokview.model.in_step import RowStatus
from tokview.model.starts import choose_starts, find_old_pieces

#: A phrase, ids, a vector, or None for the mean of all rows.
Init = str | list[int] | list[float] | None
_OWN_TOKENIZER = (
    "Load the model's own tokenizer, or transplant the model to this one, unless you will train "
    "its embeddings anew."
)
_ONLY_IDS = "To set just the ids in its configs, pass ids_only=True."


@dataclass(frozen=True)
class SyncModel(Edit):
    """Gives every token a row of its own, and sets the ids in the model's configs."""

    init: Mapping[str | int, Init] = field(default_factory=dict)
    pad_to_multiple_of: int | None = None
    #: True for all ids, or the names of those to set.
    ids_only: bool | tuple[str, ...] = False
    #: Tokens at which generation also stops.
    stop_at: tuple[str | int, ...] = ()

    def plan(self, now: Situation) -> Plan:
        state = now.state
        model = now.model
        if self.ids_only and (self.init or self.pad_to_multiple_of):
            raise InputError("ids_only=True changes no rows, so it takes no other argument.")
        if model is None:
            raise EditError(NO_MODEL)
        if not self.ids_only:
            if model.why_no_rows:
                raise EditError(f"{model.why_no_rows} {_ONLY_IDS}")
            now.load_rows()
        status = now.row_status(state)
        if status.is_foreign and not self.force:
            raise EditError(f"{status.fault(state)} {_OWN_TOKENIZER}", remedy="force")
        if self.ids_only:
            change = ModelPlan(self._select_named(model, find_settable_ids(model, state)))
        else:
            change = ModelPlan(find_id_updates(model, state), self._map_rows(now, model, status))
        if self.stop_at:
            change = replace(change, ids={**change.ids, **self._choose_stops(state, model, change)})
        if self.force and (model.is_loaded or not self.ids_only):
            change = replace(change, handed_on=list(status.renamed))
        named = list(dict.fromkeys(resolve_token(state, token) for token in self.init))
        moved = set(status.moved).difference(named)
        donated = set(status.donated).difference(named)
        change = replace(change, description=_describe(change, model, moved, donated))
        return Plan(state, f"Sync the model: {change.description}", named, model=change)

    def _choose_stops(self, state: State, model: ModelFacts, change: ModelPlan) -> dict[Key, Any]:
        """Gives the update that adds `stop_at` to the stop ids, unless they have those."""
        key = model.stop_key
        if key is None:
            raise EditError(f"{model.name} does not generate this text, so it has no stop ids.")
        present = as_id_list(change.ids.get(key, model.values[key]))
        asked = [resolve_token(state, token) for token in self.stop_at]
        wanted = list(dict.fromkeys(present + asked))
        return {} if wanted == present else {key: wanted}

    def _select_named(self, model: ModelFacts, updates: dict[Key, Any]) -> dict[Key, Any]:
        """Selects the updates that `ids_only` names, or all of them if it names none."""
        if isinstance(self.ids_only, bool):
            return updates
        known = sorted({name for _, name in model.values})
        if unknown := [name for name in self.ids_only if name not in known]:
            raise InputError(f"The model has no {quote(unknown[0])}. It has {quote(known)}.")
        names = {*self.ids_only, *(f"forced_{name}" for name in self.ids_only)}
        return {key: value for key, value in updates.items() if key[1] in names}

    def _map_rows(self, now: Situation, model: ModelFacts, status: RowStatus) -> RowMap | None:
        """Gives every token a row of its own. None if each has that, and all sizes agree."""
        assert model.rows is not None
        state = now.state
        size = self._choose_size(state, model, model.rows)
        appended = range(model.rows, min(size, state.exact_span()))
        new = [id_ for id_ in appended if state.token(id_) is not None]
        mixed = choose_starts(now.snapshot, state, sorted({*status.blank, *status.misplaced, *new}))
        copied: dict[int, int] = {}
        given: dict[str, dict[int, Any]] = defaultdict(dict)
        moved = dict(status.moved)
        donated = dict(status.donated)
        for token, value in self.init.items():
            id_ = resolve_token(state, token)
            moved.pop(id_, None)
            donated.pop(id_, None)
            mixed[id_] = _make_chosen_start(now, token, value, model.rows)
            if _is_vector(value):
                given[INPUT_EMBEDDINGS][id_] = value
        for id_, row in donated.items():
            for name, values in row.items():
                given[name][id_] = values
        for id_, trained in moved.items():
            if trained.kept_by is None:
                copied[id_] = trained.id
            else:
                for name, values in trained.kept_by.find_row(trained.id).items():
                    given[name][id_] = values
        if size == model.rows and not (mixed or model.shape_faults):
            return None
        return RowMap(size, mixed, copied, dict(given))

    def _choose_size(self, state: State, model: ModelFacts, rows: int) -> int:
        """Gives the number of rows that the model needs, which is never fewer than it has."""
        size = max(rows, model.most_rows)
        if model.ids_without_row(state):
            size = max(size, state.exact_span())
        if self.pad_to_multiple_of is not None:
            multiple = check_count("pad_to_multiple_of", self.pad_to_multiple_of)
            size = (size + multiple - 1) // multiple * multiple
        check_limit("The largest token id", size - 1, MAX_TOKEN_ID)
        return size

    def named(self, state: State) -> Edit:
        return replace(self, init={to_token_name(state, key): self.init[key] for key in self.init})

    def to_code(self) -> str:
        options: dict[str, Any] = {"init": dict(self.init)} if self.init else {}
        if self.pad_to_multiple_of:
            options["pad_to_multiple_of"] = self.pad_to_multiple_of
        if self.ids_only:
            options["ids_only"] = True if self.ids_only is True else list(self.ids_only)
        if self.stop_at:
            options["stop_at"] = list(self.stop_at)
        return self._call("sync_model", **options)


def _describe(change: ModelPlan, model: ModelFacts, moved: set[int], donated: set[int]) -> str:
    """Says what a sync does. `moved` and `donated` are the tokens that get trained rows."""
    parts = []
    if row_map := change.row_map:
        rows = model.rows or 0
        if row_map.size > rows:
            parts.append(f"grow from {rows:,} to {row_map.size:,} rows")
        elif model.shape_faults:
            parts.append(f"set all sizes to {row_map.size:,} rows")
        if moved:
            parts.append(f"move {count(len(moved), 'trained row')}")
        if donated:
            parts.append(f"copy {count(len(donated), 'trained row')} from the other model")
        trained = moved | donated
        if reset := [id_ for id_ in row_map.ids if id_ < rows and id_ not in trained]:
            parts.append(f"reset {count(len(reset), 'row')}")
    if change.handed_on:
        parts.append(f"keep {count(len(change.handed_on), 'row')} under other names")
    if change.ids:
        parts.append(f"set {join_phrases(dict.fromkeys(name for _, name in change.ids))}")
    return ", ".join(parts)


def _is_vector(value: Init) -> bool:
    return isinstance(value, list) and isinstance(value[0], float)


def as_ids_only(value: Any) -> bool | tuple[str, ...]:
    """Checks the argument `ids_only`, and gives a list of names as a tuple."""
    if isinstance(value, bool):
        return value
    names = tuple(value) if isinstance(value, list | tuple) else ()
    if not (names and all(isinstance(name, str) for name in names)):
        raise InputError(
            f'ids_only must be True, False or names such as ["eos_token_id"]; got {quote(value)}.'
        )
    return names


def as_init(token: Any, value: Any) -> Init:
    """Checks one value of `init`, and gives it as plain data.

    Whole numbers are ids, and any others a vector.
    """
    plain = to_built_in(value.tolist() if hasattr(value, "tolist") else value)
    if plain is None or isinstance(plain, str):
        return plain
    items = list(map(to_built_in, plain)) if isinstance(plain, list | tuple | range) else [plain]
    if items and all(type(item) is int for item in items):
        return items
    is_numbers = all(isinstance(item, int | float) and math.isfinite(item) for item in items)
    if len(items) < 2 or not is_numbers:
        raise InputError(
            f"init for {quote(token)} must be a phrase, ids, one vector of finite numbers or "
            f"None; got {quote(value)}."
        )
    return [float(item) for item in items]


def _make_chosen_start(now: Situation, token: str | int, value: Init, rows: int) -> Mix:
    """Makes the mix that the user's `init` asks for."""
    if value is None:
        return Mix(is_chosen=True)
    if isinstance(value, str):
        return Mix(_encode_phrase(now.snapshot, token, value, rows), is_chosen=True)
    if _is_vector(value):  # That is for the input embeddings. A head starts from the pieces.
        token_id = resolve_token(now.state, token)
        return Mix(find_old_pieces(now.snapshot, now.state, [token_id])[token_id], is_chosen=True)
    if missing := [id_ for id_ in value if not 0 <= id_ < rows]:
        raise EditError(f"init for {quote(token)} names the id {missing[0]}, which has no row.")
    return Mix([int(id_) for id_ in value], is_chosen=True)


def _encode_phrase(snapshot: Snapshot, token: str | int, phrase: str, rows: int) -> list[int]:
    """Encodes the phrase that a token starts from, with only tokens that have rows."""
    check_text(f"The phrase for {quote(token)}", phrase)
    ids = calls.encode(snapshot, phrase, add_special_tokens=False).ids
    token_id = resolve_token(snapshot.state, token)
    if any(id_ == token_id or id_ >= rows for id_ in ids):
        # The phrase holds new tokens, so take the pieces that it had without them.
        [ids] = calls.encode_without_added(snapshot, [phrase])
    if not ids or max(ids) >= rows:
        problem = "has a token with no row yet" if ids else "has no tokens"
        raise EditError(f"The phrase {quote(phrase)} for {quote(token)} {problem}.")
    return ids
