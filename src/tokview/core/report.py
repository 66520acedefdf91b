"""The one way in which a result shows itself: as text, as HTML and as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, ClassVar

from markupsafe import Markup

from tokview.core import static_html
from tokview.core.phrases import printable


@dataclass(frozen=True)
class Outline:
    """What a result says, whatever the medium."""

    title: str
    lines: Sequence[str] = ()
    #: Stands between the title and the lines. The first row has the names of the columns.
    table: Sequence[Sequence[str]] = ()

    def to_text(self) -> str:
        """Writes the title, with everything else indented below it."""
        return "\n  ".join(map(printable, [self.title, *_align(self.table), *self.lines]))

    def to_html(self) -> Markup:
        """Writes the same as HTML with no script."""
        parts = [static_html.tag("b", self.title)]
        if self.table:
            parts.append(static_html.table(self.table[0], self.table[1:]))
        parts.append(static_html.lines(*self.lines))
        return static_html.tag("div", *parts)


class Report:
    """A result. A subclass writes `_outline`, and gets its repr, its HTML and `to_dict` from here.

    A dataclass must pass `repr=False`, or its own repr replaces this one.
    """

    #: The attributes in `to_dict`. Left empty, those are the public fields of the dataclass.
    _plain_names: ClassVar[tuple[str, ...]] = ()

    def _outline(self) -> Outline:
        raise NotImplementedError

    def _html(self) -> Markup:
        """Gives the HTML. A result overrides this only if it has more to show than its outline."""
        return self._outline().to_html()

    def to_dict(self) -> dict[str, Any]:
        """Gives the result as plain data, ready for `json.dumps`."""
        names = self._plain_names or _list_public_fields(self)
        return {name: to_plain_data(getattr(self, name)) for name in names}

    def __repr__(self) -> str:
        return self._outline().to_text()

    def _repr_html_(self) -> str:
        return str(self._html())


def to_plain_data(value: Any) -> Any:
    """Converts a value to dicts, lists, strings and numbers."""
    if isinstance(value, Report):
        return value.to_dict()
    if is_dataclass(value):
        return {name: to_plain_data(getattr(value, name)) for name in _list_public_fields(value)}
    if hasattr(value, "_asdict"):
        return to_plain_data(value._asdict())
    if isinstance(value, Mapping):
        return {str(key): to_plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [to_plain_data(item) for item in value]
    if isinstance(value, str | int | float | None):
        return value
    return str(value)


def _list_public_fields(result: Any) -> list[str]:
    return [field.name for field in fields(result) if not field.name.startswith("_")]


def _align(table: Sequence[Sequence[str]]) -> list[str]:
    """Writes a table as lines, with its first column to the left and its figures to the right."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = []
    for name, *figures in table:
        padded = map(str.rjust, figures, widths[1:])
        lines.append("  ".join([name.ljust(widths[0]), *padded]))
    return lines
