"""The ways of writing many tokens at once: a list, a range, pasted lines."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence, Sized
from itertools import islice
from typing import Any

from tokview.backends.compat.added_tokens import as_added, is_library_token
from tokview.core.errors import InputError
from tokview.core.limits import (
    MAX_EDIT_CHARS,
    MAX_TOKEN_CHARS,
    MAX_TOKENS_PER_EDIT,
    check_limit,
    check_unicode,
)
from tokview.core.phrases import quote

_RANGE = re.compile(r"\{([0-9]{1,12})\.\.([0-9]{1,12})\}")
_NUMBER = re.compile(r"(.*?)([0-9]{1,12})([^0-9]*)", re.DOTALL)
#: A closing bracket, and then what looks like another token or a role.
_SEVERAL = re.compile(r"""[>\]]['"]?(?:\s*[,;]\s*['"]?(?:[<\[]|\w+_token$)|[ \t]+['"]?[<\[])""")
_SHORTEST_RANGE = 4
_TOO_MANY = "The number of tokens in one edit"
TOO_LARGE = "The number of characters in one edit"


def expand_range(text: str) -> list[str]:
    """Expands '<a{0..2}>' to three tokens, both ends included. '{00..10}' pads with zeros."""
    match = _RANGE.search(text)
    if not match:
        return [text]
    before = text[: match.start()]
    after = text[match.end() :]
    if _RANGE.search(after):
        raise InputError(f"{quote(text)} has more than one range; use one line for each.")
    first, last = map(int, match.groups())
    total = abs(last - first) + 1
    check_limit(_TOO_MANY, total, MAX_TOKENS_PER_EDIT)
    check_limit("The length of a token", len(before + after), MAX_TOKEN_CHARS)
    check_limit(TOO_LARGE, total * len(before + after), MAX_EDIT_CHARS)
    width = len(match[1]) if match[1].startswith("0") else 0
    step = 1 if last >= first else -1
    numbers = range(first, last + step, step)
    return [f"{before}{str(number).zfill(width)}{after}" for number in numbers]


def parse_tokens(text: str) -> list[str]:
    """Reads tokens from pasted lines.

    Blank lines and the space around a token are dropped, and ranges are expanded. A line in
    double quotes is a JSON string, which is how to write a token such as "\\n" or " x".

    Args:
        text: One token or range on each line.

    Returns:
        The tokens, in order.

    Raises:
        InputError: A line looks like several tokens, or the list is past a limit.

    Example:
        >>> parse_tokens("<audio>\\n<code_{0..1}>")
        ['<audio>', '<code_0>', '<code_1>']
    """
    check_unicode("The text", text)
    tokens: list[str] = []
    size = 0
    for line in re.split(r"\r\n|\r|\n", text):
        line = line.strip(" \t\ufeff\xa0")
        if not line:
            continue
        found = _parse_quoted(line) or _parse_unquoted(line)
        tokens += found
        size += sum(map(len, found))
        check_limit(TOO_LARGE, size, MAX_EDIT_CHARS)
        check_limit(_TOO_MANY, len(tokens), MAX_TOKENS_PER_EDIT)
    return tokens


def _parse_unquoted(line: str) -> list[str]:
    if _SEVERAL.search(line):
        raise InputError(
            f"{quote(line)} looks like more than a token. Write one token a line. If it is one "
            "token, put it in double quotes."
        )
    return expand_range(line)


def _parse_quoted(line: str) -> list[str] | None:
    try:
        return [json.loads(line)] if line[0] == line[-1] == '"' else None
    except ValueError:
        return None


def as_tokens(tokens: Any) -> tuple[Any, ...]:
    """Converts one token or many to a tuple. Only a lone string is read as a range."""
    if isinstance(tokens, str):
        return tuple(expand_range(tokens))
    if isinstance(tokens, Mapping):
        raise InputError("Pass tokens as a list, not a dict, and give roles with set_role().")
    if isinstance(tokens, set | frozenset):
        raise InputError(
            f"Pass tokens as a list, not a {type(tokens).__name__}: their order decides their ids."
        )
    if isinstance(tokens, bytes) or not isinstance(tokens, Iterable):
        return (_convert_library_token(tokens),)
    listed = tuple(islice(tokens, MAX_TOKENS_PER_EDIT + 1))
    total = len(tokens) if isinstance(tokens, Sized) else len(listed)
    check_limit(_TOO_MANY, total, MAX_TOKENS_PER_EDIT)
    return tuple(token if type(token) is str else _convert_library_token(token) for token in listed)


def _convert_library_token(token: Any) -> Any:
    return as_added(token) if is_library_token(token) else token


def to_range_or_list(tokens: Sequence[Any]) -> Any:
    """Gives what to write in generated code: a range if the tokens are one, else a list."""
    listed = list(tokens)
    if len(listed) < _SHORTEST_RANGE:
        return listed
    first = _NUMBER.fullmatch(str(listed[0])[:200])
    last = _NUMBER.fullmatch(str(listed[-1])[:200])
    if not first or not last:
        return listed
    before, first_number, after = first.groups()
    last_number = last[2]
    pattern = f"{before}{{{first_number}..{last_number}}}{after}"
    # Both are asked first, because expanding refuses a huge range, or a second one.
    has_right_length = abs(int(last_number) - int(first_number)) + 1 == len(listed)
    has_one_range = len(_RANGE.findall(pattern)) == 1
    if has_right_length and has_one_range and expand_range(pattern) == listed:
        return pattern
    return listed
