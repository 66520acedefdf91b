"""Renames tokens inside a template's text and string literals, and never inside its code."""

import json
import re
from collections.abc import Callable, Iterable, Mapping

import jinja2

from tokview.templates.sample_chats import unix_newlines

# Without whitespace control the lexer hands back all of the text, so the rest stays as typed.
_JINJA = jinja2.Environment(keep_trailing_newline=True)
_LOOKS_LIKE_CODE = re.compile(r"\{[{%#]|\{$|^[{%#]|^\s|\s$|\r")


def renamer(
    renames: Mapping[str, str], all_tokens: Iterable[str], spell: Callable[[str], str] = str
) -> Callable[[str], str]:
    """Replaces the names in a text, except inside a longer token that contains one."""
    names = re.compile("|".join(map(re.escape, renames)))
    longer = {text for text in all_tokens if names.search(text)}
    pattern = re.compile("|".join(map(re.escape, sorted({*renames, *longer}, key=len)[::-1])))
    return lambda text: pattern.sub(
        lambda found: spell(renames[found[0]]) if found[0] in renames else found[0], text
    )


def rename_in_template(template: str, renames: Mapping[str, str], all_tokens: Iterable[str]) -> str:
    all_tokens = list(all_tokens)
    in_text = renamer(renames, all_tokens)
    in_data = renamer(renames, all_tokens, _as_data)
    unix, rewritten, at, raw = unix_newlines(template), [], 0, False
    for _, kind, value in _JINJA.lex(unix):
        start = unix.index(value, at)
        raw = kind == "raw_begin" or (raw and kind != "raw_end")
        new = value
        if kind == "data":
            new = in_text(value) if raw else in_data(value)
        elif kind == "string":
            new = _rename_in_literal(value, in_text)
        rewritten += [unix[at:start], new]
        at = start + len(value)
    result = "".join(rewritten) + unix[at:]
    return template if result == unix else result


def _as_data(name: str) -> str:
    return f"{{{{ {_literal(name)} }}}}" if _LOOKS_LIKE_CODE.search(name) else name


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _value(literal: str) -> str | None:
    try:
        tokens = list(_JINJA.lexer.tokenize(f"{{{{ {literal} }}}}"))
    except jinja2.TemplateSyntaxError:
        return None
    return str(tokens[1].value) if len(tokens) == 3 else None


def _rename_in_literal(literal: str, rename: Callable[[str], str]) -> str:
    value = _value(literal) or ""
    wanted = rename(value)
    if wanted == value:
        return literal
    in_place = rename(literal)
    return in_place if _value(in_place) == wanted else _literal(wanted)
