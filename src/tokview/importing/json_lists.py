"""A JSON list, an added_tokens.json, or either config file."""

import re
from typing import Any

from tokview.backends.compat.config_dialects import config_tokens, is_config, token_entry
from tokview.core.errors import InputError
from tokview.core.files import parse_json
from tokview.core.phrases import quote
from tokview.core.state import Added
from tokview.importing.listing import Listing, role_name, whole_number

_STARTS_AS_JSON = re.compile(r'\s*(\[\s*["{]|\{\s*")')


def is_json(name: str, text: str) -> bool:
    return name.lower().endswith(".json") or _STARTS_AS_JSON.match(text) is not None


def read_json_listing(name: str, text: str) -> Listing:
    listing, value = Listing(name), parse_json(name, text)
    if isinstance(value, dict) and isinstance(value.get("added_tokens"), list):
        value = value["added_tokens"]
    if isinstance(value, list):
        for number, item in enumerate(value, 1):
            _add_item(listing, f"{name}, item {number}", item)
    elif is_config(value):
        _add_config(listing, value)
    elif isinstance(value, dict) and (
        not value or any(whole_number(id_) is not None for id_ in value.values())
    ):
        _add_by_id(listing, value)
    else:
        raise InputError(
            f"{name} is JSON, but not a list of tokens, an added_tokens.json, a "
            f"tokenizer_config.json or a special_tokens_map.json: {quote(value)}."
        )
    return listing


def _add_by_id(listing: Listing, ids: dict[str, Any]) -> None:
    for text, given in ids.items():
        if (id_ := whole_number(given)) is None:
            raise InputError(
                f"{listing.name}: the id of {quote(text)} is not a whole number: {quote(given)}."
            )
        listing.ids[text] = id_
    for text in sorted(ids, key=listing.ids.__getitem__):
        listing.add(token_entry(listing.name, text))


def _add_item(listing: Listing, where: str, item: Any) -> None:
    if not isinstance(item, dict):
        listing.add(token_entry(where, item))
        return
    item = {key.strip().lower(): value for key, value in item.items()}
    token = token_entry(where, {"content": item.get("token"), **item})
    role = item.get("role")
    if not isinstance(role, str | None):
        raise InputError(f"{where}: the role must be a string, not {quote(role)}.")
    listing.add(token, role_name(role) if role else None)
    if (id_ := whole_number(item.get("id"))) is not None:
        listing.ids[token.text] = id_


def _add_config(listing: Listing, config: dict[str, Any]) -> None:
    found = config_tokens(listing.name, config)
    tokens: list[Added] = [*found.added.values(), *found.extras]
    for token in tokens:
        listing.add(token)
    for role, token in found.roles.items():
        listing.add(token, role)
    listing.ids = {token.text: id_ for id_, token in found.added.items()}
