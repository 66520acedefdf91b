"""What a template drops from a chat, or mangles. It is judged by the rendered text alone."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tokview.core.errors import InputError, TemplateError
from tokview.core.phrases import joined, quote
from tokview.encoding.chat_encoder import Chat, ChatEncoder
from tokview.encoding.messages import Message
from tokview.encoding.text_search import end_in
from tokview.encoding.tool_losses import tool_losses
from tokview.templates import sample_chats
from tokview.templates.markers import starts_a_turn
from tokview.templates.sandbox import RunawayTemplateError

_REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")
_INLINE_REASONING = re.compile(r"\s*(?:<think>)?(.*?)</think>(.*)", re.DOTALL)


class Losses(NamedTuple):
    warnings: list[str]
    #: What templates do on purpose.
    remarks: list[str]


def losses(encoder: ChatEncoder, chat: Chat, text: str) -> Losses:
    messages, found = chat.messages, Losses([], [])
    if missing := list(_left_out(messages, text)):
        found.warnings.append(f"The template leaves out or changes {joined(missing)}.")
    if (
        not chat.is_plain
        or len(chat.options) > 1
        or any("</think>" in m["content"] for m in messages)
    ):
        _add_reasoning(messages, text, found)
        found.warnings.extend(_odd_content(encoder, chat, text))
        said = " ".join(one for message in messages for one in _said(message) if one in text)
        found.warnings.extend(tool_losses(chat, said, text))
        found.warnings.extend(_documents_left_out(chat, text))
    return found


def _parts(message: Message) -> list[Mapping[str, Any]]:
    content = message.get("content")
    items = content if isinstance(content, list | tuple) else ()
    return [part for part in items if isinstance(part, Mapping)]


def _said(message: Message) -> list[str]:
    content = message.get("content")
    if not isinstance(content, str):
        return [part["text"] for part in _parts(message) if isinstance(part.get("text"), str)]
    inline = _inline_reasoning(message)
    return [inline[2] if inline else content]


def _inline_reasoning(message: Message) -> re.Match[str] | None:
    """The reasoning and the answer of a reply that holds both in its text."""
    content = message.get("content")
    if message["role"] == "assistant" and isinstance(content, str) and "</think>" in content:
        return _INLINE_REASONING.fullmatch(content)
    return None


def _named(number: int, message: Message) -> str:
    return f"message {number} ({quote(message['role'])})"


def _left_out(messages: Sequence[Message], text: str) -> Iterator[str]:
    """Turns keep their order, but a template may move the system's, and a tool's within a reply."""
    asked = reached = 0
    for number, message in enumerate(messages, 1):
        role = message["role"]
        for said in _said(message):
            if not said or said.isspace():
                continue
            end = end_in(
                text, said, {"system": 0, "developer": 0, "tool": asked}.get(role, reached)
            )
            if end is None:
                yield _named(number, message)
                break
            if role in ("user", "assistant"):
                asked, reached = end if role == "user" else asked, end


def _reasoning(message: Message) -> str:
    inline = _inline_reasoning(message)
    places = [
        *(message.get(key) for key in _REASONING_KEYS),
        *(part.get("thinking") for part in _parts(message)),
        inline[1] if inline else None,
    ]
    return next((place for place in places if isinstance(place, str) and place.strip()), "")


def _add_reasoning(messages: Sequence[Message], text: str, found: Losses) -> None:
    asked = max((n for n, m in enumerate(messages, 1) if m["role"] == "user"), default=0)
    thoughts = enumerate(map(_reasoning, messages), 1)
    lost = [number for number, thought in thoughts if thought and end_in(text, thought) is None]
    if late := [f"message {number}" for number in lost if number > asked]:
        found.warnings.append(f"The template leaves out the reasoning of {joined(late)}.")
    if early := [f"message {number}" for number in lost if number < asked]:
        found.remarks.append(
            f"The template leaves out the reasoning of {joined(early)}, as most do for a reply "
            "that another question follows."
        )


def _again(encoder: ChatEncoder, messages: list[Message], options: Mapping[str, Any]) -> str | None:
    """The text of a changed chat, or None if the template rejects it."""
    try:
        return encoder.texts([Chat(messages, options)])[0]
    except RunawayTemplateError:
        raise
    except (TemplateError, InputError):
        return None


def _odd_content(encoder: ChatEncoder, chat: Chat, text: str) -> Iterator[str]:
    """Whatever is no plain string: None, or a list of parts."""
    messages, options = chat
    parts = [part for message in messages for part in _parts(message)]
    if any(f"'type': {part.get('type')!r}" in text for part in parts):
        yield "The template prints typed content as Python does. It wants each content as a string."
        return
    for kind in dict.fromkeys(str(part.get("type")) for part in parts):
        if kind not in ("text", "thinking"):
            without = [
                {**m, "content": [part for part in _parts(m) if str(part.get("type")) != kind]}
                if _parts(m)
                else m
                for m in messages
            ]
            if _again(encoder, without, options) == _again(encoder, messages, options):
                yield f"The template leaves out content of the type {quote(kind)}."
    if "None" in text and any(message.get("content", "") is None for message in messages):
        blank = [m if m.get("content") is not None else {**m, "content": ""} for m in messages]
        if (_again(encoder, blank, options) or text).count("None") < text.count("None"):
            yield "The template writes 'None' for a message whose content is None."


def _documents_left_out(chat: Chat, text: str) -> Iterator[str]:
    documents = chat.options.get("documents") or ()
    bodies = (one.get("text") for one in documents if isinstance(one, Mapping))
    if any(isinstance(body, str) and end_in(text, body) is None for body in bodies):
        yield "The template leaves out the documents."


def ignored_prompt(encoder: ChatEncoder, chat: Chat, text: str) -> Iterator[str]:
    """Mistral's templates need none: the user's turn ends where the reply starts."""
    messages, options = chat
    if not options.get("add_generation_prompt") or messages[-1]["role"] == "assistant":
        return
    options = {**options, "add_generation_prompt": False}
    if _again(encoder, messages, options) != text:
        return
    reply = (
        sample_chats.typed(sample_chats.ANSWERED) if _parts(messages[-1]) else sample_chats.ANSWERED
    )
    trained = (_again(encoder, [*messages, reply], options) or "").rpartition(sample_chats.REPLY)[0]
    if trained.startswith(text) and starts_a_turn(start := trained[len(text) :]):
        yield f"The template ignores the generation prompt. A reply starts with {quote(start)}."
