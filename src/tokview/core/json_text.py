"""JSON as text: changes one value in place, and parses what a user has pasted."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tokview.core.errors import InputError
from tokview.core.files import check_nesting, parse_json
from tokview.core.limits import check_text
from tokview.core.writes import ABSENT

_DECODER = json.JSONDecoder()
_BEFORE_KEY = re.compile(r'\s*[{,](\s*)(?=")')
_COLON = re.compile(r"\s*:\s*")
_STRING = re.compile(r'''"(?:[^"\\]|\\.)*"''')
#: A single quote, one of Python's constants, or a trailing comma.
_ONLY_IN_PYTHON = re.compile(r"'|\b(?:None|True|False)\b|,\s*[\]}]")


class _Member(NamedTuple):
    """One key of a JSON object, with positions in the text."""

    key: str
    #: Where the whitespace before the key starts.
    gap_start: int
    key_start: int
    value_start: int
    end: int


def splice_json(text: str, path: Sequence[str], value: Any) -> str:
    """Sets the value at `path` in a JSON text, and leaves every other character as it is.

    `text` must be valid, and have the objects along `path`. `ABSENT` removes the last key.
    """
    *outer_keys, key = path
    object_start = text.index("{")
    for outer_key in outer_keys:
        by_key = {member.key: member for member in _find_members(text, object_start)}
        object_start = by_key[outer_key].value_start
    members = list(_find_members(text, object_start))
    member = {member.key: member for member in members}.get(key)
    if value is ABSENT:
        return _remove_member(text, members, member) if member else text
    written = json.dumps(value, ensure_ascii=False)
    if member:
        return text[: member.value_start] + written + text[member.end :]
    entry = f"{json.dumps(key)}: {written}"
    if not members:
        return text[: object_start + 1] + entry + text[object_start + 1 :]
    last = members[-1]
    indent = text[last.gap_start : last.key_start]
    return f"{text[: last.end]},{indent}{entry}{text[last.end :]}"


def _find_members(text: str, position: int) -> Iterator[_Member]:
    """Yields the members of the object that starts at `position`."""
    while opening := _BEFORE_KEY.match(text, position):
        key, key_end = _DECODER.raw_decode(text, opening.end())
        colon = _COLON.match(text, key_end)
        assert colon is not None
        _, position = _DECODER.raw_decode(text, colon.end())
        yield _Member(key, opening.start(1), opening.end(), colon.end(), position)


def _remove_member(text: str, members: list[_Member], member: _Member) -> str:
    """Cuts a member out with the comma before it, or the one after it if it is the first."""
    index = members.index(member)
    if index > 0:
        return text[: members[index - 1].end] + text[member.end :]
    end = members[1].gap_start if len(members) > 1 else member.end
    return text[: member.gap_start] + text[end:]


def parse_pasted(name: str, text: str) -> Any:
    """Parses pasted text, which may be JSON or what Python prints for lists and dicts."""
    check_text(name, text)
    without_strings = _STRING.sub('""', text)
    if not _ONLY_IN_PYTHON.search(without_strings):
        return parse_json(name, text)
    try:
        value = ast.literal_eval(text.strip())
        # The round trip turns tuples into lists, and refuses what JSON cannot hold.
        return check_nesting(name, json.loads(json.dumps(value)))
    except SyntaxError as error:
        cause = f"line {error.lineno}: {error.msg}"
    except (ValueError, TypeError, RecursionError, MemoryError):
        cause = "only lists, dicts, strings, numbers, True, False and None can be read"
    raise InputError(f"{name} is neither JSON nor Python's printed form: {cause}.")
