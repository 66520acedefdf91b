"""Every token id in a model's configs: single ones, lists, and tables."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from tokview.core.plan import Key
from tokview.model.configs import ID_KEY, Configs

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
