"""The tools and calls that a template drops or mangles."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tokview.core.phrases import quoted
from tokview.encoding.chat_encoder import Chat
from tokview.encoding.messages import Message
from tokview.encoding.text_search import end_in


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
