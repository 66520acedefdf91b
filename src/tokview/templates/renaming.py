"""Renames tokens inside a template's text and string literals, and never inside its code."""

import json
import re
from collections.abc import Callable, Iterable, Mapping

import jinja2

from tokview.templates.sample_chats import to_unix_newlines

# Without whitespace control the lexer hands back all of the text, so the rest stays as typed.
_JINJA = jinja2.Environment(keep_trailing_newline=True)
_LOOKS_LIKE_CODE = re.compile(r"\{[{%#]|\{$|^[{%#]|^\s|\s$|\r")


def make_renamer(
    renames: Mapping[str, str], all_tokens: Iterable[str], spell: Callable[[str], str] = str
) -> Callable[[str], str]:
    """Makes a function that replaces the names in a text, except inside a longer token.

    Each new name is written as `spell` gives it.
    """
    names = re.compile("|".join(map(re.escape, renames)))
    longer = {text for text in all_tokens if names.search(text)}
    longest_first = sorted({*renames, *longer}, key=len, reverse=True)
    pattern = re.compile("|".join(map(re.escape, longest_first)))

    def replace(match: re.Match[str]) -> str:
        return spell(renames[match[0]]) if match[0] in renames else match[0]

    return lambda text: pattern.sub(replace, text)


def rename_in_template(template: str, renames: Mapping[str, str], all_tokens: Iterable[str]) -> str:
    """Renames tokens in a template. One that names none of them comes back unchanged."""
    all_tokens = list(all_tokens)
    in_text = make_renamer(renames, all_tokens)
    in_data = make_renamer(renames, all_tokens, _as_data)
    unix = to_unix_newlines(template)
    rewritten = []
    position = 0
    is_raw = False
    for _, kind, value in _JINJA.lex(unix):
        start = unix.index(value, position)
        new = value
        if kind in ("raw_begin", "raw_end"):
            is_raw = kind == "raw_begin"
        elif kind == "data":
            new = in_text(value) if is_raw else in_data(value)
        elif kind == "string":
            new = _rename_in_literal(value, in_text)
        rewritten += [unix[position:start], new]
        position = start + len(value)
    result = "".join(rewritten) + unix[position:]
    return template if result == unix else result


def _as_data(name: str) -> str:
    """Writes a name for a template's text. One that Jinja would misread becomes a literal."""
    return f"{{{{ {_as_literal(name)} }}}}" if _LOOKS_LIKE_CODE.search(name) else name


def _as_literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _evaluate_literal(literal: str) -> str | None:
    """Gives the value of a string literal, or None if it is not exactly one literal."""
    try:
        tokens = list(_JINJA.lexer.tokenize(f"{{{{ {literal} }}}}"))
    except jinja2.TemplateSyntaxError:
        return None
    return str(tokens[1].value) if len(tokens) == 3 else None


def _rename_in_literal(literal: str, rename: Callable[[str], str]) -> str:
    """Renames inside a literal, and keeps its quotes and escapes where that is right."""
    value = _evaluate_literal(literal) or ""
    wanted = rename(value)
    if wanted == value:
        return literal
    in_place = rename(literal)
    return in_place if _evaluate_literal(in_place) == wanted else _as_literal(wanted)
