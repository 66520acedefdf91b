"""Reads a chat in the forms that people have it."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from tokview.core.errors import InputError
from tokview.core.pasted import parse_pasted
from tokview.core.phrases import quote
from tokview.encoding.sharegpt import as_message

Message = dict[str, Any]


def as_messages(messages: Any) -> list[Message]:
    if isinstance(messages, str):
        messages = parse_pasted("The chat", messages)
    if isinstance(messages, Mapping):
        messages = messages.get("messages", messages.get("conversations", messages))
    messages = messages.tolist() if hasattr(messages, "tolist") else messages
    messages = getattr(messages, "messages", messages)
    if not isinstance(messages, list | tuple) or not messages:
        raise InputError(f"A chat is a list of at least one message; got {quote(messages)}.")
    return [_message(turn, number) for number, turn in enumerate(messages, 1)]


def _message(turn: Any, number: int) -> Message:
    if type(turn) is dict and turn.get("role") is not None:
        return dict(turn)
    if dataclasses.is_dataclass(turn) and not isinstance(turn, type):
        turn = dataclasses.asdict(turn)
    elif hasattr(turn, "model_dump"):  # As the clients of chat APIs return them.
        turn = turn.model_dump()
    message = as_message(turn, number)
    if not isinstance(message, Mapping) or message.get("role") is None:
        raise InputError(f"Message {number} needs a 'role' and a 'content': {quote(message)}.")
    return dict(message)
