"""The tokens that a tokenizer_config.json or special_tokens_map.json names, in any release."""

from typing import Any, NamedTuple

from tokview.core.errors import InputError
from tokview.core.limits import check_largest_id, check_unicode
from tokview.core.phrases import quote
from tokview.core.state import FLAGS, SETTINGS, Added

_LISTS = ("additional_special_tokens", "extra_special_tokens")
_ROLE_TABLES = ("extra_special_tokens", "model_specific_special_tokens")
_CONFIG_KEYS = {*_LISTS, *SETTINGS, "added_tokens_decoder", "tokenizer_class", "chat_template"}


class ConfigTokens(NamedTuple):
    """The special and the added tokens of a config."""

    roles: dict[str, Added]
    extras: list[Added]
    #: Only the tokens for which the file gives an id.
    added: dict[int, Added]


def is_config(value: object) -> bool:
    """Tells whether parsed JSON is a tokenizer_config.json or a special_tokens_map.json.

    An added_tokens.json maps tokens to numbers, so a number under such a key does not count.
    """
    return isinstance(value, dict) and any(
        (key in _CONFIG_KEYS or key.endswith("_token")) and not isinstance(item, int)
        for key, item in value.items()
    )


def parse_token_entry(where: str, value: Any, *, special: bool = True) -> Added:
    """Reads a token that is given as a string, or as an object with `content` and flags."""
    entry = value if isinstance(value, dict) else {"content": value}
    check_unicode(f"{where}: the token", entry.get("content"))
    flags = {flag: entry[flag] for flag in FLAGS if isinstance(entry.get(flag), bool)}
    return Added(entry["content"], **{"special": special, **flags})


def read_config_tokens(name: str, config: dict[str, Any]) -> ConfigTokens:
    """Reads the tokens that a config names. `name` is its file's, for the errors."""
    return ConfigTokens(
        _read_roles(name, config), _read_extras(name, config), _read_added(name, config)
    )


def _read_roles(name: str, config: dict[str, Any]) -> dict[str, Added]:
    found = {key: value for key, value in config.items() if key.endswith("_token")}
    for key in _ROLE_TABLES:
        if isinstance(config.get(key), dict):
            found |= config[key]
    return {
        role: parse_token_entry(f"{name}, {role}", value)._replace(special=True)
        for role, value in found.items()
        if isinstance(value, str | dict)
    }


def _read_extras(name: str, config: dict[str, Any]) -> list[Added]:
    """Reads the list under v5's key, or else the one under v4's."""
    for key in reversed(_LISTS):
        listed = config.get(key)
        if isinstance(listed, list) and listed:
            return [parse_token_entry(f"{name}, {key}", value) for value in listed]
    return []


def _read_added(name: str, config: dict[str, Any]) -> dict[int, Added]:
    decoder = config.get("added_tokens_decoder") or {}
    if not isinstance(decoder, dict) or not all(key.isdecimal() for key in decoder):
        raise InputError(f"{name}: added_tokens_decoder must map ids to tokens: {quote(decoder)}.")
    added = {}
    for key, value in decoder.items():
        id_ = int(key[:20])  # Python refuses a number of thousands of digits.
        added[id_] = parse_token_entry(f"{name}, id {key}", value, special=False)
    check_largest_id(max(added, default=0))
    return dict(sorted(added.items()))
