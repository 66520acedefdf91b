"""ShareGPT's turns, which have "from" and "value" where messages have "role" and "content"."""

from collections.abc import Mapping
from typing import Any

from tokview.core.errors import InputError
from tokview.core.phrases import quote

_ROLES = {
    **dict.fromkeys(("human", "user"), "user"),
    **dict.fromkeys(("gpt", "chatgpt", "bing", "bard", "bot", "model", "assistant"), "assistant"),
    **dict.fromkeys(("observation", "tool"), "tool"),
    "system": "system",
}


def is_turn(item: Any) -> bool:
    # Arrow gives a turn a role of None when other rows hold messages.
    return isinstance(item, Mapping) and item.get("role") is None and item.get("from") is not None


def as_message(item: Any, number: int) -> Any:
    """Anything but a turn comes back as it is. The old keys stay, as some templates read them."""
    if not is_turn(item):
        return item
    role = _ROLES.get(str(item["from"]).lower())
    if role is None:
        raise InputError(
            f"Message {number} is from {quote(item['from'])}, which has no standard role. Convert "
            "it to 'role' and 'content' as your trainer does."
        )
    return {**item, "role": role, "content": item.get("value")}
