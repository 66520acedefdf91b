"""Sample chats, and the variables that transformers gives a template."""

import re
from collections.abc import Mapping
from typing import Any

from tokview.core.state import State

_GENERATION = re.compile(r"\{%[-+]?\s*generation\s*[-+]?%\}")

REPLY = "Fine thanks"
PLAIN_CHAT = [{"role": "user", "content": "How are you"}, {"role": "assistant", "content": REPLY}]
_CALL = {"name": "add", "arguments": {"a": 1}}
_PARAMETERS = {"type": "object", "properties": {"a": {"type": "integer", "description": "Term"}}}
TOOLS = [
    {
        "type": "function",
        "function": {"name": "add", "description": "Add", "parameters": _PARAMETERS},
    }
]
#: Between them they reach the usual branches of a template. A template may reject some.
SAMPLES: list[dict[str, Any]] = [
    {"messages": PLAIN_CHAT},
    {"messages": PLAIN_CHAT[:1], "add_generation_prompt": True},
    {"messages": [{"role": "system", "content": "Be brief"}, *PLAIN_CHAT, *PLAIN_CHAT]},
    {
        "tools": TOOLS,
        "messages": [
            PLAIN_CHAT[0],
            {
                "role": "assistant",
                "content": "",
                "tool_calls": [{"id": "call00001", "type": "function", "function": _CALL}],
            },
            {"role": "tool", "name": "add", "tool_call_id": "call00001", "content": "1"},
        ],
    },
]


def variables(state: State, given: Mapping[str, Any]) -> dict[str, Any]:
    roles = {role: text for role, text in state.roles.items() if role not in state.unsaved}
    return {**roles, "tools": None, "documents": None, "add_generation_prompt": False, **given}


def marks_assistant(template: str) -> bool:
    return _GENERATION.search(template) is not None


def unix_newlines(template: str) -> str:
    """Jinja renders every line ending as a newline, and a .jinja file reads back that way."""
    return template.replace("\r\n", "\n").replace("\r", "\n")
