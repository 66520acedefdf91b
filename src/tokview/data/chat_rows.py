"""Reads the messages of a row, and the options for its chat template."""

from collections.abc import Mapping, Sequence
from typing import Any

from tokview.core.errors import InputError
from tokview.core.json_text import parse_pasted
from tokview.core.phrases import quote
from tokview.core.row_values import is_missing, read_option, to_plain
from tokview.data.columns import ASKING_ROLES, CHAT_NAMES, detect_form, is_message, normalize_name
from tokview.data.rows import Row, require_value
from tokview.encoding.messages import Message, as_function, as_messages, is_turn
from tokview.templates.sample_chats import to_typed_message

OPTION_COLUMNS = ("tools", "chat_template_kwargs", "system")
IMAGE_COLUMNS = ("images", "image")


def split_chat(
    row: Row, columns: Sequence[Any], answers: int
) -> tuple[list[Message], list[list[Message]]]:
    """Reads the messages of a row's prompt, and those of its last `answers` columns.

    A text among them becomes a message: the user's in the prompt, the assistant's in an answer.
    """
    prompt: list[Message] = []
    for column in columns[:-answers]:
        value: Any = row.get(column)
        may_be_empty = column != columns[0] or type(value) is list
        if may_be_empty and (is_missing(value) or len(value) == 0):
            continue
        prompt += _read_messages(row, column, "user")
    replies = [_read_messages(row, column, "assistant") for column in columns[-answers:]]
    system = [{"role": "system", "content": text} for text in read_system_texts(row, columns[0])]
    if len(columns) > answers:
        return system + prompt, replies
    return [], [system + reply for reply in replies]


def _read_messages(row: Row, column: Any, role: str) -> list[Message]:
    """Reads the chat in a cell. A plain text becomes one message with this role."""
    value = require_value(row, column)
    if isinstance(value, str) and detect_form(column, value) == "text":
        if normalize_name(column) in CHAT_NAMES:
            raise InputError(f"A chat is a list of at least one message; got {quote(value)}.")
        return [{"role": role, "content": value}]
    return [_clean_message(message) for message in as_messages(_as_list(value))]


def _clean_message(message: Message) -> Message:
    """Turns arrays into lists, and drops the keys that are None.

    Arrow fills the keys that only some messages have with None, which templates mistake.
    """
    cleaned = {}
    for key, item in message.items():
        if item is not None or key == "content":
            cleaned[key] = item if type(item) is str else to_plain(item)
    return cleaned


def _as_list(chat: Any) -> Any:
    """Parses a printed chat, and puts a single turn, as ShareGPT's answers are, in a list."""
    chat = parse_pasted("The chat", chat) if isinstance(chat, str) else chat
    return [chat] if is_message(chat) else chat


def find_first_turn(row: Row, column: Any) -> Mapping[str, Any] | None:
    """Finds the first turn of a chat in ShareGPT's form. Gives None for anything else."""
    value = row.get(column)
    if detect_form(column, value) != "messages":
        return None
    try:
        chat = to_plain(_as_list(value))
    except InputError:
        return None
    if isinstance(chat, list) and chat and is_turn(chat[0]):
        turn: Mapping[str, Any] = chat[0]
        return turn
    return None


def read_system_texts(row: Row, column: Any) -> list[str]:
    """Gives the text with which the column `system` opens a ShareGPT chat, or an empty list."""
    system = row.get("system")
    if not isinstance(system, str) or not system:
        return []
    turn = find_first_turn(row, column)
    if not turn or str(turn["from"]).lower() == "system":
        return []
    return [str(system)]


def read_options(row: Row, column: Any) -> dict[str, Any]:
    """Reads the template's variables for the chat that starts in `column`."""
    tools = read_option(row, "tools", list)
    variables = read_option(row, "chat_template_kwargs", Mapping)
    options: dict[str, Any] = {}
    if tools:
        is_sharegpt = find_first_turn(row, column) is not None
        options["tools"] = list(map(as_function, tools)) if is_sharegpt else tools
    options.update(variables or {})
    return options


def to_processor_messages(messages: list[Message], row: Row) -> list[Message]:
    """Gives each message a list of typed parts, with the row's images in them, as TRL does.

    The images go into their placeholders, or else before the user's first plain text.
    """
    images = _read_images(row)
    first_plain = next(filter(_is_plain_user_text, messages), None)
    converted = []
    for message in messages:
        parts = []
        if message is first_plain:
            parts = [{"type": "image"} for _ in images]
        for part in to_typed_message(message).get("content") or []:
            parts.append({key: value for key, value in part.items() if value is not None})
        for part in parts:
            if part == {"type": "image"} and images:
                part["image"] = images.pop(0)
        converted.append({**message, "content": parts})
    return converted


def _read_images(row: Row) -> list[Any]:
    for name in IMAGE_COLUMNS:
        value = row.get(name)
        if not is_missing(value):
            return list(value) if isinstance(value, list | tuple) else [value]
    return []


def _is_plain_user_text(message: Message) -> bool:
    return message["role"] == "user" and type(message.get("content")) is str


def has_reply(messages: Sequence[Message]) -> bool:
    """Tells whether the answering side says something, or calls a tool."""
    for message in reversed(messages):
        content = message.get("content")
        said = content.strip() if isinstance(content, str) else content
        if message["role"] not in ASKING_ROLES and (said or message.get("tool_calls")):
            return True
    return False
