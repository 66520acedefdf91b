"""The token ids in a model's configs: finds them, checks them and renumbers them."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from tokview.backends.compat.classes import is_whisper
from tokview.core.phrases import quote, quote_all
from tokview.core.plan import Key
from tokview.core.state import State
from tokview.model.configs import GENERATION, ID_KEY, Configs
from tokview.model.facts import ModelFacts, as_id_list

_HOLDS_IDS = re.compile(
    rf"{ID_KEY.pattern}|\w*(?:token|words)_ids|\w*suppress_tokens|\w+_to_id"
    r"|(?:bos|eos|pad|unk|mask)_index"
)
#: Ids in Whisper's configs whose tokens have fixed names, and no role.
WHISPER_TOKENS = {
    "decoder_start_token": "<|startoftranscript|>",
    "no_timestamps_token": "<|notimestamps|>",
    "prev_sot_token": "<|startofprev|>",
}
#: Gives the new id, or None for a token that is gone.
_Change = Callable[[int], int | None]


def is_token(state: State, id_: Any) -> bool:
    """Tells whether a value from a config is the id of a token."""
    return type(id_) is int and state.token(id_) is not None


def find_id_updates(facts: ModelFacts, state: State) -> dict[Key, Any]:
    """Finds the values that would make the model's configs agree with the tokenizer.

    An id whose role the tokenizer lacks is left as the model has it.
    """
    updates: dict[Key, Any] = {}
    for key, value in facts.values.items():
        if match := ID_KEY.fullmatch(key[1]):
            wanted = _choose_id(facts, state, key, role=match[1])
        else:
            wanted = _update_names(facts, state, value)
        if wanted != value:
            updates[key] = wanted
    # A forced id, such as forced_eos_token_id, follows the plain one if they were equal.
    for (where, name), wanted in list(updates.items()):
        forced = (where, f"forced_{name}")
        if forced in facts.values and facts.values[forced] == facts.values[where, name]:
            updates[forced] = as_id_list(wanted)[0]
    return updates


def _choose_id(facts: ModelFacts, state: State, key: Key, role: str) -> Any:
    """Chooses the value of one key, which is a list where there are several stop ids."""
    value = facts.values[key]
    present = as_id_list(value)
    wanted = _find_role_id(facts, state, role, present)
    # A removed token must not stay a stop id: the next one added would inherit that.
    living = [id_ for id_ in present if is_token(state, id_)]
    if wanted is None:
        if role == "eos_token" and living and living != present:
            return living
        return value
    if wanted in present and living == present:
        return value
    others = [id_ for id_ in living if id_ != wanted]
    # Stop ids that are all ordinary text are left over from another tokenizer.
    others_are_meant = wanted in present or any(id_ in state.added for id_ in others)
    holds_stops = role == "eos_token" and (key == facts.stop_key or len(present) > 1)
    if holds_stops and others and others_are_meant:
        return [wanted, *others]
    return wanted


def _find_role_id(facts: ModelFacts, state: State, role: str, present: list[Any]) -> int | None:
    """Finds the id that a role should have. None leaves the model's `present` ids as they are."""
    if is_whisper(facts.name) and role in WHISPER_TOKENS:
        id_ = state.added_ids.get(WHISPER_TOKENS[role])
    else:
        id_ = state.role_id(role)
    if role not in facts.processor_tokens:
        return id_
    processor_ids = {name: state.id_of(text) for name, text in facts.processor_tokens.items()}
    # The model must keep looking for a token that its processor still writes.
    if any(present_id in processor_ids.values() for present_id in present):
        return None
    return processor_ids[role] if id_ is None else id_


def _update_names(facts: ModelFacts, state: State, value: Any) -> Any:
    """Gives the tokens that a value spells out their present names."""
    if isinstance(value, str):
        return facts.former_names.get(value, value)
    if isinstance(value, list):
        return [_update_names(facts, state, item) for item in value]
    if isinstance(value, dict):
        return dict(_update_table_entry(facts, state, name, id_) for name, id_ in value.items())
    return value


def _update_table_entry(facts: ModelFacts, state: State, name: Any, id_: Any) -> tuple[Any, Any]:
    """Updates one entry of a table from token to id, such as Whisper's lang_to_id."""
    if name in state.added_ids:
        return name, state.added_ids[name]
    if is_whisper(facts.name) and f"<|{name}|>" in state.added_ids:
        return name, state.added_ids[f"<|{name}|>"]
    if type(id_) is int and id_ in state.added and state.id_of(str(name)) is None:
        # Other tables, such as task_to_id, have plain words for keys.
        is_renamed = name in facts.former_names or str(name).startswith("<")
        if is_renamed:
            return state.added[id_].text, id_
    return name, id_


def find_settable_ids(facts: ModelFacts, state: State) -> dict[Key, Any]:
    """Finds the updates whose ids have rows. A pad id past the last one stops a model loading."""
    rowless = set(facts.ids_without_row(state))
    settable = {}
    for key, value in find_id_updates(facts, state).items():
        if not any(type(id_) is int and id_ in rowless for id_ in as_id_list(value)):
            settable[key] = value
    return settable


def find_contradictions(facts: ModelFacts, state: State) -> dict[Key, Any]:
    """Finds the updates that matter: those of wrong values, and of missing ones that are needed."""
    return {
        key: wanted
        for key, wanted in find_id_updates(facts, state).items()
        if facts.values[key] is not None or _is_needed(facts, key[1])
    }


def _is_needed(facts: ModelFacts, name: str) -> bool:
    """Tells whether an id must be set. A bos id is often missing, and in a file any id may be."""
    if name == "pad_token_id" and facts.name.endswith("ForSequenceClassification"):
        return True  # A decoder's classifier finds the last token by it.
    return facts.is_loaded and name != "bos_token_id"


def find_stray_ids(facts: ModelFacts, state: State) -> Iterator[tuple[Key, str]]:
    """Finds and describes ids that cannot be right, though nothing says which would be."""
    updates = find_id_updates(facts, state)
    for key, id_ in facts.values.items():
        name = key[1]
        if key in updates or type(id_) is not int or id_ < 0 or not ID_KEY.fullmatch(name):
            continue
        if name == "bos_token_id":  # With no such role in the tokenizer, it is only a default.
            continue
        is_ordinary = id_ not in state.added and id_ not in state.roles_by_id
        if state.token(id_) is None:
            yield key, f"{'.'.join(key)} is {id_}, which is no token"
        elif name == "decoder_start_token_id" and is_ordinary:
            yield key, f"{'.'.join(key)} is {id_}, the ordinary token {quote(state.token(id_))}"
    yield from _find_stray_listed_ids(facts, state)
    starts = map(facts.find_id, ("decoder_start_token_id", "bos_token_id"))
    if facts.is_encoder_decoder and facts.stop_key and all(id_ is None for id_ in starts):
        yield (GENERATION, "decoder_start_token_id"), "no config has a decoder_start_token_id"


def _find_stray_listed_ids(facts: ModelFacts, state: State) -> Iterator[tuple[Key, str]]:
    """Finds and describes the settings of generation that list an id with no token and no row."""
    for name, value in facts.generation.items():
        ids: list[int] = []
        _change_setting(name, value, ids.append)
        # Spare rows are often suppressed on purpose.
        strays = [id_ for id_ in ids if not 0 <= id_ < (facts.rows or state.span)]
        if strays := [id_ for id_ in strays if not is_token(state, id_)]:
            yield (GENERATION, name), f"{name} lists {quote_all(strays)}, which is no token"


def describe_update(facts: ModelFacts, key: Key, wanted: Any) -> str:
    """Says what a value is and what it should be. Of a table, it shows the entries that differ."""
    value = facts.values[key]
    if isinstance(value, dict) and isinstance(wanted, dict):
        wrong = {name: id_ for name, id_ in value.items() if wanted.get(name) != id_}
        right = {name: id_ for name, id_ in wanted.items() if value.get(name) != id_}
        return f"{'.'.join(key)} is {quote(wrong)}, not {quote(right)}"
    return f"{'.'.join(key)} is {quote(value)}, not {quote(wanted)}"


def find_named_ids(configs: Configs) -> set[int]:
    """Finds every token id that the configs name.

    Where positions are counted from the pad id, all ids below it count too, so that it cannot move.
    """
    found: set[int] = set()

    def note(id_: int) -> int:
        found.add(id_)
        return id_

    _change_ids(configs, note)
    if configs.habits.counts_from_pad:
        found.update(range(configs.get_setting("pad_token_id") or 0))
    return found


def renumber_ids(configs: Configs, new_ids: Mapping[int, int]) -> dict[Key, Any]:
    """Gives the values that change under these new ids. An id with no row, such as -1, stays."""
    return _change_ids(configs, lambda id_: new_ids.get(id_, id_))


def translate_ids(configs: Configs, new_ids: Mapping[int, int]) -> dict[Key, Any]:
    """Gives the values that change under these new ids. A token that has none is left out."""
    return _change_ids(configs, lambda id_: id_ if id_ < 0 else new_ids.get(id_))


def _change_ids(configs: Configs, change: _Change) -> dict[Key, Any]:
    """Passes every token id through `change`, and gives the values that then differ."""
    changed = {}
    for where, fields in configs.find_text_parts().items():
        for name, value in fields.items():
            new_value = _change_setting(name, value, change)
            if new_value is not value and new_value != value:
                changed[where, name] = new_value
    return changed


def _change_setting(name: str, value: Any, change: _Change) -> Any:
    """Changes the ids in one setting. Its name tells which of its numbers are ids."""
    if value is None:
        return None
    if _HOLDS_IDS.fullmatch(name):
        return _change_numbers(value, change)
    if name == "forced_decoder_ids":
        return [[position, _change_numbers(id_, change)] for position, id_ in value]
    if name == "sequence_bias":
        pairs = value.items() if isinstance(value, dict) else value
        changed = ([_change_sequence(ids, change), bias] for ids, bias in pairs)
        return type(value)(pair for pair in changed if pair[0] is not None)
    if name == "task_specific_params":
        tasks = {}
        for task, params in value.items():
            tasks[task] = {key: _change_setting(key, item, change) for key, item in params.items()}
        return tasks
    return value


def _change_numbers(value: Any, change: _Change) -> Any:
    """Changes an id, or those of a list or a table. An entry goes if its token is gone."""
    if type(value) is int:
        return change(value)
    if isinstance(value, list | tuple):
        items = [_change_sequence(item, change) for item in value]
        kept = [item for item in items if item is not None]
        return type(value)(kept) if kept or not value else None
    if isinstance(value, dict):
        entries = {name: _change_numbers(item, change) for name, item in value.items()}
        return {name: item for name, item in entries.items() if item is not None}
    return value


def _change_sequence(value: Any, change: _Change) -> Any:
    """Changes ids that mean something only together, as a bad word's do. None if one is gone."""
    if not isinstance(value, list | tuple):
        return _change_numbers(value, change)
    ids = [_change_numbers(item, change) for item in value]
    return None if None in ids else type(value)(ids)
