"""The result of a comparison."""

import difflib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tokview.core import static_html
from tokview.core.choices import Area
from tokview.core.json_ready import json_ready
from tokview.core.phrases import count, indented, quote

if TYPE_CHECKING:
    import pandas as pd

_MANY: dict[Area, str] = {
    "added": "tokens added",
    "removed": "tokens removed",
    "renamed": "tokens renamed",
    "moved": "tokens moved to other ids",
    "flags": "tokens with other flags",
    "roles": "roles changed",
    "extras": "changes to the listed special tokens",
    "settings": "settings changed",
    "pipeline": "pipeline parts changed",
    "templates": "chat templates changed",
    "probes": "sample texts give other results",
}


class Change(NamedTuple):
    """`subject` is a token, role, setting, stage or text; for a rename it is the id."""

    area: Area
    subject: Any
    before: Any
    after: Any

    def __str__(self) -> str:
        area, subject, before, after = self
        if area in ("added", "removed"):
            return f"{quote(subject)} {area} at id {after if area == 'added' else before}"
        if area == "renamed":
            return f"id {subject} renamed from {quote(before)} to {quote(after)}"
        if area == "moved":
            return f"{quote(subject)} moved from id {before} to {after}"
        if area == "extras":
            return f"{quote(subject)} {'now' if after else 'no longer'} in all_special_tokens"
        if area == "templates":
            verb = "set" if before is None else "cleared" if after is None else "changed"
            return f"chat template {quote(subject)} {verb}"
        if area == "flags":
            return f"{quote(subject)}: {before} → {after}"
        name = quote(subject) if area == "probes" else subject
        return f"{name}: {_shown(before)} → {_shown(after)}"


def _shown(value: Any) -> str:
    return "not set" if value is None else quote(value)


class Diff:
    """What changes from one tokenizer to another. Falsy when they behave the same.

    It iterates over `Change`s, and `diff["renamed"]` gives those of one area.
    """

    def __init__(self, changes: Sequence[Change]) -> None:
        self.changes = list(changes)

    def __iter__(self) -> Iterator[Change]:
        return iter(self.changes)

    def __len__(self) -> int:
        return len(self.changes)

    def __getitem__(self, area: Area) -> list[Change]:
        """`diff["renamed"]` is the changes in one area."""
        if area not in _MANY:
            raise KeyError(f"{area!r} is not one of {', '.join(_MANY)}")
        return [change for change in self.changes if change.area == area]

    def counts(self) -> dict[Area, int]:
        """How many changes each area has."""
        return dict(Counter(change.area for change in self.changes))

    def sentences(self, most: int = 5) -> list[str]:
        """Every change in words, or one line for an area that has more than `most`."""
        lines: list[str] = []
        for area, number in self.counts().items():
            changes = self[area]
            many = [f"{number:,} {_MANY[area]}, such as {changes[0]}"]
            lines += map(str, changes) if number <= most else many
        return lines

    def template_diff(self, name: str = "default") -> str:
        """The lines of a chat template that differ, as a unified diff. Empty if none do.

        Args:
            name: The template's name. A tokenizer's only template is "default".

        Example:
            >>> bench.configure(chat_template="{{ messages }}")
            >>> bench.changes().template_diff().splitlines()[-1]
            '+{{ messages }}'
        """
        for change in self["templates"]:
            if change.subject == name:
                old, new = ((text or "").split("\n") for text in (change.before, change.after))
                return "\n".join(difflib.unified_diff(old, new, "a", "b", n=1, lineterm=""))
        return ""

    def to_pandas(self) -> "pd.DataFrame":
        """One row a change."""
        import pandas as pd

        return pd.DataFrame(self.changes, columns=Change._fields, dtype=object)

    def to_dict(self) -> dict[str, Any]:
        """The counts and the changes as plain data, ready for `json.dumps`."""
        return {"counts": self.counts(), "changes": json_ready(self.changes)}

    def _title(self) -> str:
        return f"Diff: {count(len(self), 'change') if self else 'no differences'}"

    def __repr__(self) -> str:
        return indented(self._title(), self.sentences())

    def _repr_html_(self) -> str:
        return str(static_html.titled_list(self._title(), self.sentences()))
