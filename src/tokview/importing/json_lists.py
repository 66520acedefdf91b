"""A JSON list, an added_tokens.json, or either config file."""

from typing import Any

from tokview.errors import InputError
from tokview.hf.config_file import config_tokens, is_config, token_entry
from tokview.hf.state import Added
from tokview.importing.listing import Listing, role_name
from tokview.phrases import quote


def read_json_listing(name: str, value: Any) -> Listing:
    listing = Listing(name)
    if isinstance(value, dict) and isinstance(value.get("added_tokens"), list):
        value = value["added_tokens"]
    if isinstance(value, list):
        for number, item in enumerate(value, 1):
            _add_item(listing, f"{name}, item {number}", item)
    elif is_config(value):
        _add_config(listing, value)
    elif isinstance(value, dict) and all(type(id_) is int for id_ in value.values()):
        for text in sorted(value, key=value.__getitem__):
            listing.add(token_entry(name, text))
        listing.ids = value
    elif isinstance(value, dict) and any(type(id_) is int for id_ in value.values()):
        text = next(text for text, id_ in value.items() if type(id_) is not int)
        raise InputError(
            f"{name}: the id of {quote(text)} is not a whole number: {quote(value[text])}."
        )
    else:
        raise InputError(
            f"{name} is JSON, but not a list of tokens, an added_tokens.json, a "
            f"tokenizer_config.json or a special_tokens_map.json: {quote(value)}."
        )
    return listing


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
    if type(item.get("id")) is int:
        listing.ids[token.text] = item["id"]


def _add_config(listing: Listing, config: dict[str, Any]) -> None:
    found = config_tokens(listing.name, config)
    tokens: list[Added] = [*found.added.values(), *found.extras]
    for token in tokens:
        listing.add(token)
    for role, token in found.roles.items():
        listing.add(token, role)
    listing.ids = {token.text: id_ for id_, token in found.added.items()}
