"""JSON as text: changes one value in place, and parses what a user has pasted."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tokview.core.errors import InputError
from tokview.core.files import parse_json, within_nesting_limit
from tokview.core.limits import check_text
from tokview.core.writes import ABSENT

_DECODER = json.JSONDecoder()
_BEFORE_KEY = re.compile(r'\s*[{,](\s*)(?=")')
_COLON = re.compile(r"\s*:\s*")


class _Member(NamedTuple):
    key: str
    #: Where the whitespace before the key, the key and the value start, and where the value ends.
    gap: int
    start: int
    value: int
    end: int


def _members(text: str, at: int) -> Iterator[_Member]:
    while opening := _BEFORE_KEY.match(text, at):
        key, key_end = _DECODER.raw_decode(text, opening.end())
        colon = _COLON.match(text, key_end)
        assert colon is not None
        at = _DECODER.raw_decode(text, colon.end())[1]
        yield _Member(key, opening.start(1), opening.end(), colon.end(), at)


def spliced(text: str, path: Sequence[str], value: Any) -> str:
    """`text` is valid JSON that has the objects along `path`. `ABSENT` removes the last key."""
    at = text.index("{")
    for name in path[:-1]:
        at = {member.key: member for member in _members(text, at)}[name].value
    members = list(_members(text, at))
    member = {member.key: member for member in members}.get(path[-1])
    if value is ABSENT:
        return _without(text, members, member) if member else text
    written = json.dumps(value, ensure_ascii=False)
    if member:
        return text[: member.value] + written + text[member.end :]
    last = members[-1] if members else None
    end, lead = (last.end, f",{text[last.gap : last.start]}") if last else (at + 1, "")
    return f"{text[:end]}{lead}{json.dumps(path[-1])}: {written}{text[end:]}"


def _without(text: str, members: list[_Member], member: _Member) -> str:
    at = members.index(member)
    if at:
        return text[: members[at - 1].end] + text[member.end :]
    return text[: member.gap] + text[members[1].gap if members[1:] else member.end :]


_STRING = r'''"(?:[^"\\]|\\.)*"'''
_ONLY_IN_PYTHON = re.compile(r"'|\b(?:None|True|False)\b|,\s*[\]}]")


def parse_pasted(name: str, text: str) -> Any:
    check_text(name, text)
    if not _ONLY_IN_PYTHON.search(re.sub(_STRING, '""', text)):
        return parse_json(name, text)
    try:
        return within_nesting_limit(name, json.loads(json.dumps(ast.literal_eval(text.strip()))))
    except SyntaxError as error:
        cause = f"line {error.lineno}: {error.msg}"
    except (ValueError, TypeError, RecursionError, MemoryError):
        cause = "only lists, dicts, strings, numbers, True, False and None can be read"
    raise InputError(f"{name} is neither JSON nor Python's printed form: {cause}.")
