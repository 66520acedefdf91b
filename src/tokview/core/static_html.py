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


def visible(parts: str | Iterable[str | int]) -> str:
    """Text with nothing hidden in it. An int is a byte of a partial character."""
    units = (unit for part in parts for unit in ([part] if isinstance(part, int) else part))
    return "".join(map(_visible_unit, units)) or "(empty)"


def _visible_unit(unit: str | int) -> str:
    if isinstance(unit, int):
        return f"‹{unit:02x}›"
    if unit in _SYMBOLS:
        return _SYMBOLS[unit]
    return f"‹U+{ord(unit):04X}›" if _HIDDEN.match(unit) else unit


def tag(name: str, *children: object, **attributes: str) -> Markup:
    pairs = "".join(f' {key}="{_as_markup(value)}"' for key, value in attributes.items() if value)
    return Markup(f"<{name}{pairs}>{''.join(map(_as_markup, children))}</{name}>")


def _as_markup(value: object) -> Markup:
    return value if isinstance(value, Markup) else escape(printable_lines(str(value)))


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> Markup:
    def row(cell: str, values: Sequence[object]) -> Markup:
        return tag("tr", *(tag(cell, value, style="text-align:left") for value in values))

    return tag("table", row("th", head), *(row("td", values) for values in rows))


def code(text: str, most: int = 60) -> Markup:
    return tag("code", tag("bdi", visible(text[:most]) + ("…" if len(text) > most else "")))


def lines(*texts: str) -> Markup:
    return tag("div", *(tag("div", text) for text in texts))
