"""Script-free HTML for displays that need no kernel. Everything that goes in is escaped."""

from collections.abc import Iterable, Sequence

import regex
from markupsafe import Markup, escape

from tokview.core.phrases import printable_lines
from tokview.core.vocabulary import HIDDEN_CHARACTER

_SYMBOLS = {" ": "·", "\n": "↵", "\t": "→"}
_HIDDEN = regex.compile(HIDDEN_CHARACTER)
MUTED = "opacity:.7"
MONO = "font-family:ui-monospace,Menlo,Consolas,monospace;unicode-bidi:isolate"


def make_visible(parts: str | Iterable[str | int]) -> str:
    """Writes text so that nothing in it is hidden. An int is a byte of a partial character."""
    shown = []
    for part in parts:
        if isinstance(part, int):
            shown.append(f"‹{part:02x}›")
        else:
            shown.extend(map(_show_character, part))
    return "".join(shown) or "(empty)"


def _show_character(char: str) -> str:
    if char in _SYMBOLS:
        return _SYMBOLS[char]
    return f"‹U+{ord(char):04X}›" if _HIDDEN.match(char) else char


def tag(name: str, *children: object, **attributes: str) -> Markup:
    """Writes one element. An empty attribute is left out, and only `Markup` goes in unescaped."""
    pairs = "".join(f' {key}="{_as_markup(value)}"' for key, value in attributes.items() if value)
    return Markup(f"<{name}{pairs}>{''.join(map(_as_markup, children))}</{name}>")


def _as_markup(value: object) -> Markup:
    return value if isinstance(value, Markup) else escape(printable_lines(str(value)))


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> Markup:
    """Writes a table with a line of headings."""

    def row(cell: str, values: Sequence[object]) -> Markup:
        return tag("tr", *(tag(cell, value, style="text-align:left") for value in values))

    return tag("table", row("th", head), *(row("td", values) for values in rows))


def code(text: str, most: int = 60) -> Markup:
    """Writes a token or a text as code, with nothing hidden, and cut after `most` characters."""
    shown = make_visible(text[:most])
    if len(text) > most:
        shown += "…"
    return tag("code", tag("bdi", shown))


def lines(*texts: str) -> Markup:
    """Writes each text on a line of its own."""
    return tag("div", *(tag("div", text) for text in texts))
