"""What a template drops from a chat, or mangles. It is judged by the rendered text alone."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tokview.core.errors import InputError, TemplateError
from tokview.core.phrases import joined, quote, quoted
from tokview.encoding.chat_encoder import Chat, ChatEncoder
from tokview.encoding.messages import Message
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


def tool_losses(chat: Chat, said: str, text: str) -> list[str]:
    """`said` is what the messages themselves put into the text."""
    return [*_tools_left_out(chat, said, text)] or [*_mangled_calls(chat.messages, text)]


def _functions(items: Any) -> list[Mapping[str, Any]]:
    given = items if isinstance(items, list | tuple) else []
    inner = (item.get("function") or item for item in given if isinstance(item, Mapping))
    return [one for one in inner if isinstance(one, Mapping) and one.get("name")]


def _calls(messages: Sequence[Message]) -> list[Mapping[str, Any]]:
    return [call for message in messages for call in _functions(message.get("tool_calls"))]


def _tools_left_out(chat: Chat, said: str, text: str) -> Iterator[str]:
    """A tool's name must be there once for its schema and once a call, besides what is said."""
    offered = [str(tool["name"]) for tool in _functions(chat.options.get("tools"))]
    called = [str(call["name"]) for call in _calls(chat.messages)]
    wanted = Counter([*offered, *called])
    written = {name: text.count(name) - said.count(name) for name in wanted}
    if short := [name for name, times in wanted.items() if written[name] < times]:
        uses = {"the schema": offered, "a call": called}
        parts = [what for what, used in uses.items() if set(used) & set(short)]
        both = " or " if any(written[name] > 0 for name in short) else " and "
        yield f"The template leaves out {both.join(parts)} of {quoted(short)}."


def _mangled_calls(messages: Sequence[Message], text: str) -> Iterator[str]:
    names: dict[str, dict[str, None]] = {}
    for call in _calls(messages):
        if how := _mangling(call.get("arguments"), text):
            names.setdefault(how, {})[str(call["name"])] = None
    return (how.format(quoted(called)) for how, called in names.items())


def _mangling(arguments: Any, text: str) -> str | None:
    if isinstance(arguments, str) and arguments.lstrip().startswith("{"):
        if any(json.dumps(arguments, ensure_ascii=on) in text for on in (False, True)):
            return "The arguments of {} are encoded twice: the template wants a dict, not JSON."
        values = [arguments]
    elif isinstance(arguments, Mapping) and arguments:
        if str(dict(arguments)) in text:
            return "The template prints the arguments of {} as Python does. It wants JSON text."
        values = [value for value in arguments.values() if isinstance(value, str)]
    else:
        return None
    if any(re.search(r"\w", value) and end_in(text, value) is None for value in values):
        return "The template leaves out arguments of {}."
    return None


#: A shorter text may turn up by chance inside another word.
_SURE_LENGTH = 3


def end_in(text: str, said: str, start: int = 0) -> int | None:
    """Where `said` ends, if it is there from `start` on, as it is, escaped or spaced otherwise."""
    said = said.strip()
    if len(said) >= _SURE_LENGTH and (at := text.find(said, start)) >= 0:
        return at + len(said)
    for form in dict.fromkeys((said, json.dumps(said)[1:-1])):
        at = text.find(form, start)
        while at >= 0 and _is_inside_a_word(text, at, at + len(form)):
            at = text.find(form, at + 1)
        if at >= 0:
            return at + len(form)
    words = re.findall(r"\w+", said)
    if words in ([], [said]):
        return None
    for word in words:
        if (start := text.find(word, start)) < 0:
            return None
        start += len(word)
    return start


def _is_inside_a_word(text: str, start: int, end: int) -> bool:
    is_touching = text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()
    return end - start < _SURE_LENGTH and is_touching
