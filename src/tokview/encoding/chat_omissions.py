"""What a template drops from a chat, or mangles. It is judged by the rendered text alone."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tokview.core.errors import InputError, TemplateError
from tokview.core.phrases import join_phrases, quote, quote_all
from tokview.encoding.chat_encoder import Chat, ChatEncoder
from tokview.encoding.messages import Message
from tokview.templates import sample_chats
from tokview.templates.markers import is_start_of_turn
from tokview.templates.sandbox import RunawayTemplateError

_REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")
_INLINE_REASONING = re.compile(r"\s*(?:<think>)?(.*?)</think>(.*)", re.DOTALL)
#: A shorter text may turn up by chance inside another word.
_SURE_LENGTH = 3


class Omissions(NamedTuple):
    """Notes on what a template leaves out of a chat."""

    warnings: list[str]
    #: What templates do on purpose.
    remarks: list[str]


def find_omissions(encoder: ChatEncoder, chat: Chat, text: str) -> Omissions:
    """Finds what the chat has and `text`, which the template wrote for it, lacks."""
    messages = chat.messages
    warnings = []
    if missing := list(_find_omitted_messages(messages, text)):
        warnings.append(f"The template leaves out or changes {join_phrases(missing)}.")
    is_simple = chat.is_plain and not chat.has_options
    if is_simple and not any("</think>" in message["content"] for message in messages):
        return Omissions(warnings, [])

    reasoning = _report_omitted_reasoning(messages, text)
    warnings += reasoning.warnings
    warnings += _report_odd_content(encoder, chat, text)
    tool_warnings = _report_omitted_tools(chat, text)
    warnings += tool_warnings or _report_mangled_calls(messages, text)
    warnings += _report_omitted_documents(chat, text)
    return Omissions(warnings, reasoning.remarks)


def report_ignored_prompt(encoder: ChatEncoder, chat: Chat, text: str) -> Iterator[str]:
    """Reports a generation prompt that was asked for and that the template does not write.

    Mistral's templates need none: the user's turn ends where the reply starts.
    """
    messages, options = chat
    if not options.get("add_generation_prompt") or messages[-1]["role"] == "assistant":
        return
    options = {**options, "add_generation_prompt": False}
    if _render_again(encoder, messages, options) != text:
        return
    reply = sample_chats.ANSWERED
    if _list_parts(messages[-1]):
        reply = sample_chats.to_typed_message(reply)
    answered = _render_again(encoder, [*messages, reply], options) or ""
    up_to_reply = answered.rpartition(sample_chats.REPLY)[0]
    opening = up_to_reply[len(text) :]
    if up_to_reply.startswith(text) and is_start_of_turn(opening):
        yield f"The template ignores the generation prompt. A reply starts with {quote(opening)}."


def _list_parts(message: Message) -> list[Mapping[str, Any]]:
    """Lists the typed parts of a message. One whose content is a string has none."""
    content = message.get("content")
    if not isinstance(content, list | tuple):
        return []
    return [part for part in content if isinstance(part, Mapping)]


def _list_said(message: Message) -> list[str]:
    """Lists the texts of a message, without its reasoning."""
    content = message.get("content")
    if not isinstance(content, str):
        return [part["text"] for part in _list_parts(message) if isinstance(part.get("text"), str)]
    inline = _match_inline_reasoning(message)
    return [inline[2] if inline else content]


def _match_inline_reasoning(message: Message) -> re.Match[str] | None:
    """Matches the reasoning and the answer of a reply that holds both in its text."""
    content = message.get("content")
    if message["role"] == "assistant" and isinstance(content, str) and "</think>" in content:
        return _INLINE_REASONING.fullmatch(content)
    return None


def _find_omitted_messages(messages: Sequence[Message], text: str) -> Iterator[str]:
    """Names each message whose words are not in the text.

    Turns keep their order, but a template may move the system's, and a tool's within a reply.
    """
    question_end = 0
    turn_end = 0
    for number, message in enumerate(messages, 1):
        role = message["role"]
        for said in _list_said(message):
            if not said or said.isspace():
                continue
            earliest_starts = {"system": 0, "developer": 0, "tool": question_end}
            end = _find_end(text, said, earliest_starts.get(role, turn_end))
            if end is None:
                yield f"message {number} ({quote(role)})"
                break
            if role == "user":
                question_end = end
            if role in ("user", "assistant"):
                turn_end = end


def _find_reasoning(message: Message) -> str:
    """Finds a message's reasoning: under a key, in a typed part, or inside its text."""
    places = [message.get(key) for key in _REASONING_KEYS]
    places += [part.get("thinking") for part in _list_parts(message)]
    if inline := _match_inline_reasoning(message):
        places.append(inline[1])
    return next((place for place in places if isinstance(place, str) and place.strip()), "")


def _report_omitted_reasoning(messages: Sequence[Message], text: str) -> Omissions:
    """Warns of reasoning that is omitted after the last question, and remarks on any before it."""
    last_question = 0
    omitted = []
    for number, message in enumerate(messages, 1):
        if message["role"] == "user":
            last_question = number
        reasoning = _find_reasoning(message)
        if reasoning and _find_end(text, reasoning) is None:
            omitted.append(number)

    omissions = Omissions([], [])
    if late := [f"message {number}" for number in omitted if number > last_question]:
        omissions.warnings.append(f"The template leaves out the reasoning of {join_phrases(late)}.")
    if early := [f"message {number}" for number in omitted if number < last_question]:
        omissions.remarks.append(
            "The template leaves out the reasoning of "
            f"{join_phrases(early)}, as most do for a reply that another question follows."
        )
    return omissions


def _render_again(
    encoder: ChatEncoder, messages: list[Message], options: Mapping[str, Any]
) -> str | None:
    """Gives the text of a changed chat, or None if the template rejects it."""
    try:
        return encoder.render([Chat(messages, options)])[0]
    except RunawayTemplateError:
        raise
    except (TemplateError, InputError):
        return None


def _report_odd_content(encoder: ChatEncoder, chat: Chat, text: str) -> Iterator[str]:
    """Reports what goes wrong with content that is no plain string: None, or a list of parts."""
    messages, options = chat
    parts = []
    for message in messages:
        parts += _list_parts(message)
    if any(f"'type': {part.get('type')!r}" in text for part in parts):
        yield "The template prints typed content as Python does. It wants each content as a string."
        return

    for kind in dict.fromkeys(str(part.get("type")) for part in parts):
        if kind in ("text", "thinking"):
            continue
        without = [_drop_parts(message, kind) for message in messages]
        if _render_again(encoder, without, options) == _render_again(encoder, messages, options):
            yield f"The template leaves out content of the type {quote(kind)}."

    if "None" in text and any(message.get("content", "") is None for message in messages):
        blanked = [_blank_missing_content(message) for message in messages]
        blanked_text = _render_again(encoder, blanked, options) or text
        if blanked_text.count("None") < text.count("None"):
            yield "The template writes 'None' for a message whose content is None."


def _drop_parts(message: Message, kind: str) -> Message:
    parts = _list_parts(message)
    if not parts:
        return message
    return {**message, "content": [part for part in parts if str(part.get("type")) != kind]}


def _blank_missing_content(message: Message) -> Message:
    return {**message, "content": ""} if message.get("content") is None else message


def _report_omitted_documents(chat: Chat, text: str) -> Iterator[str]:
    documents = chat.options.get("documents") or ()
    bodies = (document.get("text") for document in documents if isinstance(document, Mapping))
    if any(isinstance(body, str) and _find_end(text, body) is None for body in bodies):
        yield "The template leaves out the documents."


def _list_functions(items: Any) -> list[Mapping[str, Any]]:
    """Lists the named functions among tools or calls, whether or not each is wrapped."""
    if not isinstance(items, list | tuple):
        return []
    functions = []
    for item in items:
        if not isinstance(item, Mapping):
            continue
        function = item.get("function") or item
        if isinstance(function, Mapping) and function.get("name"):
            functions.append(function)
    return functions


def _list_calls(messages: Sequence[Message]) -> list[Mapping[str, Any]]:
    tool_calls = []
    for message in messages:
        tool_calls += _list_functions(message.get("tool_calls"))
    return tool_calls


def _report_omitted_tools(chat: Chat, text: str) -> list[str]:
    """Reports the tools whose names the text has too seldom.

    A name must be there once for its schema and once for each call, besides what is said.
    """
    sayings = []
    for message in chat.messages:
        sayings += [saying for saying in _list_said(message) if saying in text]
    said = " ".join(sayings)
    offered = [str(tool["name"]) for tool in _list_functions(chat.options.get("tools"))]
    called = [str(call["name"]) for call in _list_calls(chat.messages)]
    wanted = Counter([*offered, *called])
    written = {name: text.count(name) - said.count(name) for name in wanted}
    too_seldom = [name for name, times in wanted.items() if written[name] < times]
    if not too_seldom:
        return []

    omitted = []
    if any(name in offered for name in too_seldom):
        omitted.append("the schema")
    if any(name in called for name in too_seldom):
        omitted.append("a call")
    conjunction = " or " if any(written[name] > 0 for name in too_seldom) else " and "
    return [f"The template leaves out {conjunction.join(omitted)} of {quote_all(too_seldom)}."]


def _report_mangled_calls(messages: Sequence[Message], text: str) -> list[str]:
    """Gives one warning for each way in which the arguments of calls are mangled."""
    names_by_warning: dict[str, list[str]] = {}
    for call in _list_calls(messages):
        if warning := _describe_mangling(call.get("arguments"), text):
            names_by_warning.setdefault(warning, []).append(str(call["name"]))
    return [
        warning.format(quote_all(dict.fromkeys(names)))
        for warning, names in names_by_warning.items()
    ]


def _describe_mangling(arguments: Any, text: str) -> str | None:
    """Says how a call's arguments are mangled, if they are, with {} for the tool's name."""
    if isinstance(arguments, str) and arguments.lstrip().startswith("{"):
        if any(json.dumps(arguments, ensure_ascii=escapes) in text for escapes in (False, True)):
            return "The arguments of {} are encoded twice: the template wants a dict, not JSON."
        values = [arguments]
    elif isinstance(arguments, Mapping) and arguments:
        if str(dict(arguments)) in text:
            return "The template prints the arguments of {} as Python does. It wants JSON text."
        values = [value for value in arguments.values() if isinstance(value, str)]
    else:
        return None
    if any(re.search(r"\w", value) and _find_end(text, value) is None for value in values):
        return "The template leaves out arguments of {}."
    return None


def _find_end(text: str, said: str, start: int = 0) -> int | None:
    """Finds where `said` ends in the text, from `start` on. It may be escaped or respaced."""
    said = said.strip()
    if len(said) >= _SURE_LENGTH:
        position = text.find(said, start)
        if position >= 0:
            return position + len(said)

    escaped = json.dumps(said)[1:-1]
    for form in dict.fromkeys((said, escaped)):
        position = text.find(form, start)
        while position >= 0 and _is_inside_a_word(text, position, position + len(form)):
            position = text.find(form, position + 1)
        if position >= 0:
            return position + len(form)

    words = re.findall(r"\w+", said)
    if words in ([], [said]):
        return None
    end = start
    for word in words:
        position = text.find(word, end)
        if position < 0:
            return None
        end = position + len(word)
    return end


def _is_inside_a_word(text: str, start: int, end: int) -> bool:
    is_touching = text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()
    return end - start < _SURE_LENGTH and is_touching
