"""Sample chats, and the variables that transformers gives a template."""

import re
from collections.abc import Mapping
from typing import Any

from tokview.core.state import State

_GENERATION = re.compile(r"\{%[-+]?\s*generation\s*[-+]?%\}")

QUESTION = "How are you"
REPLY = "Fine thanks"
THOUGHT = "Best to be polite"
ASKED = {"role": "user", "content": QUESTION}
ANSWERED = {"role": "assistant", "content": REPLY}
_REASONED = {**ANSWERED, "reasoning_content": THOUGHT, "thinking": THOUGHT}
CALLED = "add"
_CALL = {"name": CALLED, "arguments": {"a": 1}}
_CALLING = {
    "role": "assistant",
    "content": "",
    "tool_calls": [{"id": "call00001", "type": "function", "function": _CALL}],
}
_CALLING_AS_TEXT = {
    "role": "assistant",
    "content": None,
    "tool_calls": [
        {"id": "call00001", "type": "function", "function": _CALL | {"arguments": "{}"}}
    ],
}
_RESULT = {"role": "tool", "name": "add", "tool_call_id": "call00001", "content": "1"}
_PARAMETERS = {"type": "object", "properties": {"a": {"type": "integer", "description": "Term"}}}
_TOOLS = [
    {
        "type": "function",
        "function": {"name": "add", "description": "Add", "parameters": _PARAMETERS},
    }
]


def _build_media_chat(kind: str) -> dict[str, Any]:
    parts = [{"type": kind}, {"type": "text", "text": QUESTION}]
    return {"messages": [{"role": "user", "content": parts}, ANSWERED]}


#: Between them they reach the usual branches of a template. A template may reject some.
SAMPLES: dict[str, dict[str, Any]] = {
    "plain": {"messages": [ASKED, ANSWERED]},
    "asked": {"messages": [ASKED]},
    "prompt": {"messages": [ASKED], "add_generation_prompt": True},
    "turns": {"messages": [ASKED, ANSWERED, ASKED, ANSWERED]},
    "system": {"messages": [{"role": "system", "content": "Be brief"}, ASKED, ANSWERED]},
    "tools": {"messages": [ASKED, _CALLING, _RESULT, ANSWERED], "tools": _TOOLS, "documents": []},
    "call": {"messages": [ASKED, _CALLING], "tools": _TOOLS},
    "a call as APIs give it": {"messages": [ASKED, _CALLING_AS_TEXT], "tools": _TOOLS},
    "documents": {"messages": [ASKED, ANSWERED], "documents": [{"title": "Day", "text": "Good"}]},
    "reasoning": {"messages": [ASKED, _REASONED], "enable_thinking": True},
    "no thinking": {"messages": [ASKED], "add_generation_prompt": True, "enable_thinking": False},
    **{kind: _build_media_chat(kind) for kind in ("image", "audio", "video")},
}


def to_typed_message(message: Mapping[str, Any]) -> dict[str, Any]:
    """Gives a message with its text as a list of parts, as the templates of processors want it."""
    content = message.get("content")
    if not isinstance(content, str):
        return dict(message)
    return {**message, "content": [{"type": "text", "text": content}]}


def build_template_variables(state: State, given: Mapping[str, Any]) -> dict[str, Any]:
    """Gives the variables of one render: the roles, transformers' defaults, and `given`."""
    roles = {role: text for role, text in state.roles.items() if role not in state.unsaved}
    return {**roles, "tools": None, "documents": None, "add_generation_prompt": False, **given}


def has_generation_block(template: str) -> bool:
    """Tells whether a template has a {% generation %} block."""
    return _GENERATION.search(template) is not None


def to_unix_newlines(template: str) -> str:
    """Makes each line ending a newline, as Jinja renders it and as a .jinja file reads back."""
    return template.replace("\r\n", "\n").replace("\r", "\n")
