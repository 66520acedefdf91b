"""Reads a chat in the forms that people have it, ShareGPT's among them."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from tokview.core.errors import InputError
from tokview.core.json_text import parse_pasted
from tokview.core.phrases import quote
from tokview.core.row_values import read_option

Message = dict[str, Any]
_CALL = "function_call"
#: The standard role for each value of ShareGPT's "from".
_ROLES = {
    _CALL: "assistant",
    **dict.fromkeys(("human", "user"), "user"),
    **dict.fromkeys(("gpt", "chatgpt", "bing", "bard", "bot", "model", "assistant"), "assistant"),
    **dict.fromkeys(("observation", "tool"), "tool"),
    "system": "system",
}


def as_messages(messages: Any) -> list[Message]:
    """Converts a list, its JSON text, or a record that holds one, to messages with roles."""
    if isinstance(messages, str):
        messages = parse_pasted("The chat", messages)
    if isinstance(messages, Mapping):
        messages = messages.get("messages", messages.get("conversations", messages))
    if hasattr(messages, "tolist"):
        messages = messages.tolist()
    messages = getattr(messages, "messages", messages)
    if not isinstance(messages, list | tuple) or not messages:
        raise InputError(f"A chat is a list of at least one message; got {quote(messages)}.")
    return [_read_message(turn, number) for number, turn in enumerate(messages, 1)]


def read_row_options(row: Any) -> dict[str, Any]:
    """Reads the tools and the template's variables of a dataset's row. A plain chat has none."""
    if not isinstance(row, Mapping):
        return {}
    options = dict(read_option(row, "chat_template_kwargs", Mapping) or {})
    if tools := read_option(row, "tools", list):
        is_sharegpt = "messages" not in row
        options["tools"] = list(map(as_function, tools)) if is_sharegpt else tools
    return options


def _read_message(turn: Any, number: int) -> Message:
    if type(turn) is dict and turn.get("role") is not None:
        return dict(turn)
    if dataclasses.is_dataclass(turn) and not isinstance(turn, type):
        turn = dataclasses.asdict(turn)
    elif hasattr(turn, "model_dump"):  # As the clients of chat APIs return them.
        turn = turn.model_dump()
    message = _convert_turn(turn, number)
    if not isinstance(message, Mapping) or message.get("role") is None:
        raise InputError(f"Message {number} needs a 'role' and a 'content': {quote(message)}.")
    return dict(message)


def is_turn(item: Any) -> bool:
    """Tells whether `item` is a ShareGPT turn, which has "from" in place of "role"."""
    # Arrow gives a turn a role of None when other rows hold messages.
    return isinstance(item, Mapping) and item.get("role") is None and item.get("from") is not None


def get_standard_role(item: Any) -> str | None:
    """Gives the standard role of a turn or a message, if it has one."""
    if is_turn(item):
        return _ROLES.get(str(item["from"]).lower())
    return item.get("role") if isinstance(item, Mapping) else None


def _convert_turn(item: Any, number: int) -> Any:
    """Converts a ShareGPT turn to a message, and gives anything else back as it is.

    The turn's keys stay, because some templates read them.
    """
    if not is_turn(item):
        return item
    role = get_standard_role(item)
    if role is None:
        raise InputError(
            f"Message {number} is from {quote(item['from'])}, which has no standard role. Convert "
            "it to 'role' and 'content' as your trainer does."
        )
    if str(item["from"]).lower() == _CALL:
        calls = _read_calls(f"The function call in message {number}", item.get("value"))
        return {**item, "role": role, "content": "", "tool_calls": calls}
    return {**item, "role": role, "content": item.get("value")}


def as_function(tool: Any) -> Any:
    """Wraps a tool or a call as templates expect it. ShareGPT has only the inner part."""
    if not isinstance(tool, Mapping) or "function" in tool:
        return tool
    return {"type": "function", "function": dict(tool)}


def _read_calls(name: str, value: Any) -> list[Any]:
    """Reads one tool call or several. `name` is what an error calls them."""
    if isinstance(value, str):
        value = parse_pasted(name, value)
    calls = value if isinstance(value, list) else [value]
    if not calls or not all(isinstance(call, Mapping) and "name" in call for call in calls):
        raise InputError(f"{name} needs a 'name' and 'arguments': {quote(value)}.")
    return [as_function(call) for call in calls]
