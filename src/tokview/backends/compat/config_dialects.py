"""The tokens that a tokenizer_config.json or special_tokens_map.json names, in any release."""

from typing import Any, NamedTuple

from tokview.core.errors import InputError
from tokview.core.limits import MAX_TOKEN_ID, check_limit, check_unicode
from tokview.core.phrases import quote
from tokview.core.state import FLAGS, SETTINGS, Added

_LISTS = ("additional_special_tokens", "extra_special_tokens")
_ROLE_TABLES = ("extra_special_tokens", "model_specific_special_tokens")
_CONFIG_KEYS = {*_LISTS, *SETTINGS, "added_tokens_decoder", "tokenizer_class", "chat_template"}


class ConfigTokens(NamedTuple):
    roles: dict[str, Added]
    extras: list[Added]
    #: Only the tokens for which the file gives an id.
    added: dict[int, Added]


def is_config(value: object) -> bool:
    """An added_tokens.json maps tokens to numbers, so a number under such a key does not count."""
    return isinstance(value, dict) and any(
        (key in _CONFIG_KEYS or key.endswith("_token")) and not isinstance(item, int)
        for key, item in value.items()
    )


def token_entry(where: str, value: Any, *, special: bool = True) -> Added:
    """A token given as a string, or as an object with `content` and flags."""
    entry = value if isinstance(value, dict) else {"content": value}
    check_unicode(f"{where}: the token", entry.get("content"))
    flags = {flag: entry[flag] for flag in FLAGS if isinstance(entry.get(flag), bool)}
    return Added(entry["content"], **{"special": special, **flags})


def config_tokens(name: str, config: dict[str, Any]) -> ConfigTokens:
    found = {key: value for key, value in config.items() if key.endswith("_token")}
    for key in _ROLE_TABLES:
        if isinstance(config.get(key), dict):
            found |= config[key]
    roles = {
        role: token_entry(f"{name}, {role}", value)._replace(special=True)
        for role, value in found.items()
        if isinstance(value, str | dict)
    }
    lists = [key for key in _LISTS if isinstance(config.get(key), list) and config[key]]
    extras = [token_entry(f"{name}, {lists[-1]}", v) for v in config[lists[-1]]] if lists else []
    decoder = config.get("added_tokens_decoder") or {}
    if not isinstance(decoder, dict) or not all(key.isdecimal() for key in decoder):
        raise InputError(f"{name}: added_tokens_decoder must map ids to tokens: {quote(decoder)}.")
    added = {
        int(key[:20]): token_entry(f"{name}, id {key}", value, special=False)
        for key, value in decoder.items()
    }
    check_limit("The largest token id", max(added, default=0), MAX_TOKEN_ID)
    return ConfigTokens(roles, extras, dict(sorted(added.items())))
