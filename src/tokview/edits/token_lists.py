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
_SEVERAL = re.compile(r"""[>\]]['"]?(?:\s*[,;]\s*['"]?(?:[<\[]|\w+_token$)|[ \t]+['"]?[<\[])""")
_TOO_MANY = "The number of tokens in one edit"
TOO_LARGE = "The number of characters in one edit"


def expand_range(text: str) -> list[str]:
    """'<a{0..2}>' is three tokens, both ends included; '{00..10}' pads with zeros."""
    found = _RANGE.search(text)
    if not found:
        return [text]
    before, after = text[: found.start()], text[found.end() :]
    if _RANGE.search(after):
        raise InputError(f"{quote(text)} has more than one range; use one line for each.")
    first, last = int(found[1]), int(found[2])
    check_limit(_TOO_MANY, abs(last - first) + 1, MAX_TOKENS_PER_EDIT)
    check_limit("The length of a token", len(before + after), MAX_TOKEN_CHARS)
    least_size = (abs(last - first) + 1) * len(before + after)
    check_limit(TOO_LARGE, least_size, MAX_EDIT_CHARS)
    width = len(found[1]) if found[1].startswith("0") else 0
    step = 1 if last >= first else -1
    return [f"{before}{str(n).zfill(width)}{after}" for n in range(first, last + step, step)]


def parse_tokens(text: str) -> list[str]:
    """Tokens from pasted lines.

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
        if line := line.strip(" \t\ufeff\xa0"):
            found = _quoted(line) or _unquoted(line)
            tokens += found
            size += sum(map(len, found))
            check_limit(TOO_LARGE, size, MAX_EDIT_CHARS)
            check_limit(_TOO_MANY, len(tokens), MAX_TOKENS_PER_EDIT)
    return tokens


def _unquoted(line: str) -> list[str]:
    if _SEVERAL.search(line):
        raise InputError(
            f"{quote(line)} looks like more than a token. Write one token a line. If it is one "
            "token, put it in double quotes."
        )
    return expand_range(line)


def _quoted(line: str) -> list[str] | None:
    try:
        return [json.loads(line)] if line[0] == line[-1] == '"' else None
    except ValueError:
        return None


def as_tokens(tokens: Any) -> tuple[Any, ...]:
    """One token or many. Only a lone string is read as a range; a list's items are literal."""
    if isinstance(tokens, str):
        return tuple(expand_range(tokens))
    if isinstance(tokens, Mapping):
        raise InputError("Pass tokens as a list, not a dict, and give roles with set_role().")
    if isinstance(tokens, set | frozenset):
        raise InputError(
            f"Pass tokens as a list, not a {type(tokens).__name__}: their order decides their ids."
        )
    if isinstance(tokens, bytes) or not isinstance(tokens, Iterable):
        return (_plain_token(tokens),)
    listed = tuple(islice(tokens, MAX_TOKENS_PER_EDIT + 1))
    check_limit(
        _TOO_MANY, len(tokens if isinstance(tokens, Sized) else listed), MAX_TOKENS_PER_EDIT
    )
    return tuple(token if type(token) is str else _plain_token(token) for token in listed)


def _plain_token(token: Any) -> Any:
    return as_added(token) if is_library_token(token) else token


def compact(tokens: Sequence[Any]) -> Any:
    """What to write in generated code: a range if the tokens are one, else a list."""
    ends = [_NUMBER.fullmatch(str(t)[:200]) for t in (tokens[0], tokens[-1])] if tokens else []
    if len(tokens) > 3 and ends[0] and ends[1]:
        pattern = f"{ends[0][1]}{{{ends[0][2]}..{ends[1][2]}}}{ends[0][3]}"
        plausible = abs(int(ends[1][2]) - int(ends[0][2])) + 1 == len(tokens)
        if plausible and len(_RANGE.findall(pattern)) == 1 and expand_range(pattern) == [*tokens]:
            return pattern
    return list(tokens)
