"""Reads tokens from JSON: a list, an added_tokens.json, or either config file."""

import re
from typing import Any

from tokview.backends.compat.config_dialects import is_config, parse_token_entry, read_config_tokens
from tokview.core.errors import InputError
from tokview.core.files import parse_json
from tokview.core.phrases import quote
from tokview.core.state import Added
from tokview.importing.listing import Listing, parse_id, to_role_name

_STARTS_AS_JSON = re.compile(r'\s*(\[\s*["{]|\{\s*")')


def is_json(name: str, text: str) -> bool:
    """Tells whether a file is named as JSON, or starts as JSON does."""
    return name.lower().endswith(".json") or _STARTS_AS_JSON.match(text) is not None


def read_json_listing(name: str, text: str) -> Listing:
    """Reads the tokens of a JSON file, whose shape tells which kind it is."""
    listing = Listing(name)
    value = parse_json(name, text)
    if isinstance(value, dict) and isinstance(value.get("added_tokens"), list):
        value = value["added_tokens"]
    if isinstance(value, list):
        for number, item in enumerate(value, 1):
            _add_item(listing, f"{name}, item {number}", item)
    elif is_config(value):
        _add_config(listing, value)
    elif _is_map_to_ids(value):
        _add_by_id(listing, value)
    else:
        raise InputError(
            f"{name} is JSON, but not a list of tokens, an added_tokens.json, a "
            f"tokenizer_config.json or a special_tokens_map.json: {quote(value)}."
        )
    return listing


def _is_map_to_ids(value: Any) -> bool:
    """Tells whether it is meant as an added_tokens.json, though some ids may be malformed."""
    if not isinstance(value, dict):
        return False
    return not value or any(parse_id(id_) is not None for id_ in value.values())


def _add_by_id(listing: Listing, ids: dict[str, Any]) -> None:
    """Adds the tokens of an added_tokens.json, in the order of their ids."""
    for text, given in ids.items():
        if (id_ := parse_id(given)) is None:
            raise InputError(
                f"{listing.name}: the id of {quote(text)} is not a whole number: {quote(given)}."
            )
        listing.ids[text] = id_
    for text in sorted(ids, key=listing.ids.__getitem__):
        listing.add(parse_token_entry(listing.name, text))


def _add_item(listing: Listing, where: str, item: Any) -> None:
    """Adds an item of a list: a text, or a dict with the token, its flags, role and id."""
    if not isinstance(item, dict):
        listing.add(parse_token_entry(where, item))
        return
    item = {key.strip().lower(): value for key, value in item.items()}
    token = parse_token_entry(where, {"content": item.get("token"), **item})
    role = item.get("role")
    if not isinstance(role, str | None):
        raise InputError(f"{where}: the role must be a string, not {quote(role)}.")
    listing.add(token, to_role_name(role) if role else None)
    if (id_ := parse_id(item.get("id"))) is not None:
        listing.ids[token.text] = id_


def _add_config(listing: Listing, config: dict[str, Any]) -> None:
    found = read_config_tokens(listing.name, config)
    tokens: list[Added] = [*found.added.values(), *found.extras]
    for token in tokens:
        listing.add(token)
    for role, token in found.roles.items():
        listing.add(token, role)
    listing.ids = {token.text: id_ for id_, token in found.added.items()}
