"""The messages and the template's options in a row."""

from collections.abc import Mapping
from typing import Any

from tokview.core.errors import InputError
from tokview.core.pasted import parse_pasted
from tokview.core.phrases import quote
from tokview.corpus.example import is_missing, value_in
from tokview.corpus.rows import Record, plain
from tokview.templates.chats import typed
from tokview.tracing.messages import Message, as_messages

OPTION_COLUMNS = ("tools", "chat_template_kwargs", "system")
IMAGE_COLUMNS = ("images", "image")
_ASKING_ROLES = ("user", "system", "developer", "tool", "ipython")


def messages_in(record: Record, column: str, *, is_first: bool) -> list[Message]:
    value = value_in(record, column)
    if type(value) is list and not value and is_first:
        return []
    messages = [
        # Arrow fills the keys that only some messages have with None, which templates mistake.
        {
            key: item if type(item) is str else plain(item)
            for key, item in message.items()
            if item is not None or key == "content"
        }
        for message in as_messages(value)
    ]
    first, system = messages[0], record.get("system")
    is_sharegpt = is_first and first.get("from") and first["role"] != "system"
    if is_sharegpt and isinstance(system, str) and system:
        return [{"role": "system", "content": system}, *messages]
    return messages


def options_in(record: Record) -> dict[str, Any]:
    tools, more = _held(record, "tools", list), _held(record, "chat_template_kwargs", Mapping)
    return ({"tools": tools} if tools else {}) | dict(more or {})


def _held(record: Record, column: str, kind: type) -> Any:
    value = record.get(column)
    if is_missing(value) or (isinstance(value, str) and not value.strip()):
        return None
    name = f"The column {quote(column)}"
    value = parse_pasted(name, value) if isinstance(value, str) else plain(value)
    if value is not None and not isinstance(value, kind):
        wanted = "a list" if kind is list else "a dict"
        raise InputError(f"{name} must hold {wanted}; got {quote(value)}.")
    return value


def for_a_processor(messages: list[Message], record: Record) -> list[Message]:
    """As TRL has them: typed, with the row's images in their places, or before the first words."""
    held: Any = next(
        (record[name] for name in IMAGE_COLUMNS if not is_missing(record.get(name))), []
    )
    images = list(held) if isinstance(held, list | tuple) else [held]
    bare = next(
        (m for m in messages if m["role"] == "user" and type(m.get("content")) is str), None
    )
    result = []
    for message in messages:
        parts = [{"type": "image"}] * len(images) if message is bare else []
        parts += typed(message).get("content") or []
        parts = [{k: v for k, v in part.items() if v is not None} for part in parts]
        for part in parts:
            if part == {"type": "image"} and images:
                part["image"] = images.pop(0)
        result.append({**message, "content": parts})
    return result


def has_reply(messages: list[Message]) -> bool:
    for message in reversed(messages):
        content = message.get("content")
        is_said = content.strip() if isinstance(content, str) else content
        if message["role"] not in _ASKING_ROLES and (is_said or message.get("tool_calls")):
            return True
    return False
