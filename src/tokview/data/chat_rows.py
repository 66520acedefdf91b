"""The messages and the template's options in a row."""

from collections.abc import Mapping, Sequence
from typing import Any

from tokview.core.errors import InputError
from tokview.core.json_text import parse_pasted
from tokview.core.phrases import quote
from tokview.data.columns import ASKING_ROLES, CHAT_NAMES, form_of, is_message, plain_name
from tokview.data.rows import Record, is_missing, plain, value_in
from tokview.encoding.messages import Message, as_function, as_messages, is_turn
from tokview.templates.sample_chats import typed

OPTION_COLUMNS = ("tools", "chat_template_kwargs", "system")
IMAGE_COLUMNS = ("images", "image")


def split_chat(
    record: Record, columns: Sequence[Any], answers: int
) -> tuple[list[Message], list[list[Message]]]:
    """Reads the messages of a row's prompt, and those of its last `answers` columns.

    A text among them becomes a message: the user's in the prompt, the assistant's in an answer.
    """
    prompt: list[Message] = []
    for column in columns[:-answers]:
        value: Any = record.get(column)
        is_optional = column != columns[0] or type(value) is list
        if not (is_optional and (is_missing(value) or len(value) == 0)):
            prompt += _messages_in(record, column, "user")
    replies = [_messages_in(record, column, "assistant") for column in columns[-answers:]]
    system = [{"role": "system", "content": text} for text in system_in(record, columns[0])]
    if len(columns) > answers:
        return system + prompt, replies
    return [], [system + reply for reply in replies]


def _messages_in(record: Record, column: Any, role: str) -> list[Message]:
    value = value_in(record, column)
    if isinstance(value, str) and form_of(column, value) == "text":
        if plain_name(column) in CHAT_NAMES:
            raise InputError(f"A chat is a list of at least one message; got {quote(value)}.")
        return [{"role": role, "content": value}]
    return [
        # Arrow fills the keys that only some messages have with None, which templates mistake.
        {
            key: item if type(item) is str else plain(item)
            for key, item in message.items()
            if item is not None or key == "content"
        }
        for message in as_messages(_as_list(value))
    ]


def _as_list(chat: Any) -> Any:
    """ShareGPT's answers are single turns."""
    chat = parse_pasted("The chat", chat) if isinstance(chat, str) else chat
    return [chat] if is_message(chat) else chat


def first_turn(record: Record, column: Any) -> Mapping[str, Any] | None:
    """The first turn of a chat in ShareGPT's form. None for anything else."""
    value = record.get(column)
    if form_of(column, value) != "messages":
        return None
    try:
        chat = plain(_as_list(value))
    except InputError:
        return None
    return chat[0] if isinstance(chat, list) and chat and is_turn(chat[0]) else None


def system_in(record: Record, column: Any) -> list[str]:
    """The text, if any, with which the column `system` opens a chat in ShareGPT's form."""
    system = record.get("system")
    turn = first_turn(record, column) if isinstance(system, str) and system else None
    return [str(system)] if turn and str(turn["from"]).lower() != "system" else []


def options_in(record: Record, column: Any) -> dict[str, Any]:
    """The template's variables for the chat that starts in `column`."""
    tools, more = _held(record, "tools", list), _held(record, "chat_template_kwargs", Mapping)
    if tools and first_turn(record, column):
        tools = [as_function(tool) for tool in tools]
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
        if message["role"] not in ASKING_ROLES and (is_said or message.get("tool_calls")):
            return True
    return False
