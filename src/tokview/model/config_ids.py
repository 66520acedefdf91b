"""The token ids in a model's configs: finds them, checks them and renumbers them."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from tokview.backends.compat.classes import is_whisper
from tokview.core.phrases import quote
from tokview.core.plan import Key
from tokview.core.state import State
from tokview.model.configs import ID_KEY, Configs
from tokview.model.facts import ModelFacts, listed_ids

_HOLDS_IDS = re.compile(
    rf"{ID_KEY.pattern}|\w*(?:token|words)_ids|\w*suppress_tokens|\w+_to_id"
    r"|(?:bos|eos|pad|unk|mask)_index"
)
_Change = Callable[[int], int]


def _within(value: Any, change: _Change) -> Any:
    if type(value) is int:
        return change(value)
    if isinstance(value, list | tuple):
        return type(value)(_within(item, change) for item in value)
    if isinstance(value, dict):
        return {name: _within(item, change) for name, item in value.items()}
    return value


def _changed(name: str, value: Any, change: _Change) -> Any:
    if value is None or _HOLDS_IDS.fullmatch(name):
        return _within(value, change)
    if name == "forced_decoder_ids":
        return [[position, _within(id_, change)] for position, id_ in value]
    if name == "sequence_bias":
        pairs = value.items() if isinstance(value, dict) else value
        return type(value)([_within(ids, change), bias] for ids, bias in pairs)
    if name == "task_specific_params":
        return {
            task: {key: _changed(key, item, change) for key, item in settings.items()}
            for task, settings in value.items()
        }
    return value


def with_ids_changed(configs: Configs, change: _Change) -> dict[Key, Any]:
    """Only the values that differ."""
    return {
        (where, name): new
        for where, fields in configs.parts_about_text().items()
        for name, value in fields.items()
        if (new := _changed(name, value, change)) is not value and new != value
    }


def named_ids(configs: Configs) -> set[int]:
    """Where positions are counted from the pad id, also all below it, so that it cannot move."""
    found: set[int] = set()

    def note(id_: int) -> int:
        found.add(id_)
        return id_

    with_ids_changed(configs, note)
    if configs.habits.counts_from_pad:
        found.update(range(configs.setting("pad_token_id") or 0))
    return found


def renumbered_ids(configs: Configs, new_ids: Mapping[int, int]) -> dict[Key, Any]:
    """One that has no row, such as -1, stays."""
    return with_ids_changed(configs, lambda id_: new_ids.get(id_, id_))


#: Ids in Whisper's configs whose tokens have fixed names, and no role.
_WHISPER_TOKENS = {
    "decoder_start_token": "<|startoftranscript|>",
    "no_timestamps_token": "<|notimestamps|>",
    "prev_sot_token": "<|startofprev|>",
}


def is_token(state: State, id_: Any) -> bool:
    return type(id_) is int and state.token(id_) is not None


def id_updates(facts: ModelFacts, state: State) -> dict[Key, Any]:
    """The values to write. An id whose role the tokenizer lacks is left as the model has it."""
    updates: dict[Key, Any] = {}
    for key, has in facts.values.items():
        if found := ID_KEY.fullmatch(key[1]):
            wanted = _wanted_id(facts, state, key, found[1])
        else:
            wanted = _with_present_names(facts, state, has)
        if wanted != has:
            updates[key] = wanted
    for (where, name), wanted in list(updates.items()):
        forced = (where, f"forced_{name}")
        if forced in facts.values and facts.values[forced] == facts.values[where, name]:
            updates[forced] = listed_ids(wanted)[0]
    return updates


def _wanted_id(facts: ModelFacts, state: State, key: Key, role: str) -> Any:
    has = facts.values[key]
    present, wanted = listed_ids(has), state.role_id(role)
    if is_whisper(facts.name) and role in _WHISPER_TOKENS:
        wanted = state.added_ids.get(_WHISPER_TOKENS[role])
    held = {name: state.id_of(text) for name, text in facts.processor_tokens.items()}
    if role in held:
        # The model must keep looking for a token that its processor still writes.
        is_written = any(id_ in held.values() for id_ in present)
        wanted = None if is_written else held[role] if wanted is None else wanted
    # A removed token must not stay a stop id: the next one added would inherit that.
    living = [id_ for id_ in present if is_token(state, id_)]
    if wanted is None:
        return living if role == "eos_token" and living and living != present else has
    if wanted in present and living == present:
        return has
    others = [id_ for id_ in living if id_ != wanted]
    # Stop ids that are all ordinary text are left over from another tokenizer.
    are_meant = wanted in present or any(id_ in state.added for id_ in others)
    keeps_stops = role == "eos_token" and (key == facts.stop_key or len(present) > 1)
    return [wanted, *others] if keeps_stops and others and are_meant else wanted


def _with_present_names(facts: ModelFacts, state: State, value: Any) -> Any:
    if isinstance(value, str):
        return facts.former_names.get(value, value)
    if isinstance(value, list):
        return [_with_present_names(facts, state, item) for item in value]
    if isinstance(value, dict):
        return dict(_table_entry(facts, state, name, id_) for name, id_ in value.items())
    return value


def _table_entry(facts: ModelFacts, state: State, name: Any, id_: Any) -> tuple[Any, Any]:
    """Of a table from token to id, such as Whisper's lang_to_id."""
    if name in state.added_ids:
        return name, state.added_ids[name]
    if is_whisper(facts.name) and f"<|{name}|>" in state.added_ids:
        return name, state.added_ids[f"<|{name}|>"]
    if type(id_) is int and id_ in state.added and state.id_of(str(name)) is None:
        # Other tables, such as task_to_id, have plain words for keys.
        is_renamed = name in facts.former_names or str(name).startswith("<")
        return state.added[id_].text if is_renamed else name, id_
    return name, id_


def ids_within_rows(model: ModelFacts, state: State) -> dict[Key, Any]:
    """Gives the updates whose ids have rows. A pad id past the last one stops a model loading."""
    rowless = set(model.ids_without_row(state))
    return {
        key: value
        for key, value in id_updates(model, state).items()
        if not any(type(id_) is int and id_ in rowless for id_ in listed_ids(value))
    }


def contradictions(facts: ModelFacts, state: State) -> dict[Key, Any]:
    """The updates that matter. A bos id is often missing, and in a file any id may be."""
    return {
        key: wanted
        for key, wanted in id_updates(facts, state).items()
        if facts.values[key] is not None
        or (facts.is_loaded and key[1] != "bos_token_id")
        # A decoder's classifier finds the last token by it.
        or (facts.name.endswith("ForSequenceClassification") and key[1] == "pad_token_id")
    }


def stray_ids(facts: ModelFacts, state: State) -> Iterator[tuple[Key, str]]:
    """Ids that cannot be right, though nothing says which would be."""
    updates = id_updates(facts, state)
    for key, id_ in facts.values.items():
        if key in updates or type(id_) is not int or id_ < 0 or not ID_KEY.fullmatch(key[1]):
            continue
        if key[1] == "bos_token_id":  # With no such role in the tokenizer, it is only a default.
            continue
        if state.token(id_) is None:
            yield key, f"{'.'.join(key)} is {id_}, which is no token"
        elif key[1] == "decoder_start_token_id" and id_ not in {*state.added, *state.roles_by_id}:
            yield key, f"{'.'.join(key)} is {id_}, the ordinary token {quote(state.token(id_))}"


def update_text(facts: ModelFacts, key: Key, wanted: Any) -> str:
    has = facts.values[key]
    if isinstance(has, dict) and isinstance(wanted, dict):
        has, wanted = (
            {name: id_ for name, id_ in one.items() if other.get(name) != id_}
            for one, other in ((has, wanted), (wanted, has))
        )
    return f"{'.'.join(key)} is {quote(has)}, not {quote(wanted)}"
