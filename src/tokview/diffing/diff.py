"""The result of a comparison."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tokview.core.choices import Area, Verdict
from tokview.core.limits import MAX_QUERY_CHARS, check_limit, check_unicode
from tokview.core.phrases import count
from tokview.core.report import Outline, Report
from tokview.core.text_diff import Segment, word_diff
from tokview.core.vocabulary import Spelling
from tokview.diffing import change_groups
from tokview.diffing.change import Change
from tokview.diffing.change_groups import ChangedToken, ChangeGroup, Side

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
    "files": "differences in the files, which other runtimes read",
}
_VERDICTS: dict[Verdict, str] = {
    "identical": "They behave the same.",
    "same-ids": "Every token has the same id in both.",
    "extended": "The second has every token of the first at its id, and more.",
    "incompatible": "Some ids stand for other tokens in the second, or for none.",
}
_UNKNOWN = Side(Spelling(), {}, 0)


class Diff(Report):
    """What changes from one tokenizer to another. Falsy when they behave the same.

    It iterates over `Change`s, and `diff["renamed"]` gives those of one area.
    """

    _plain_names = ("verdict", "in_common", "changes")

    def __init__(
        self,
        changes: Sequence[Change],
        a: Side = _UNKNOWN,
        b: Side = _UNKNOWN,
        remark: str | None = None,
    ) -> None:
        self.changes = list(changes)
        self._sides, self._remarks = (a, b), [remark] if remark else []

    def __iter__(self) -> Iterator[Change]:
        return iter(self.changes)

    def __len__(self) -> int:
        return len(self.changes)

    def __getitem__(self, area: Area) -> list[Change]:
        """`diff["renamed"]` is the changes in one area."""
        if area not in _MANY:
            raise KeyError(f"{area!r} is not one of {', '.join(_MANY)}")
        return [change for change in self.changes if change.area == area]

    @property
    def verdict(self) -> Verdict:
        """One of "identical", "same-ids", "extended" and "incompatible"."""
        areas = self.counts().keys()
        if areas & {"removed", "renamed", "moved"}:
            return "incompatible"
        return "extended" if "added" in areas else "same-ids" if areas else "identical"

    @property
    def in_common(self) -> int:
        """How many tokens both have, at whatever ids."""
        counts = self.counts()
        return max(0, self._sides[0].size - counts.get("removed", 0) - counts.get("renamed", 0))

    def overview(self) -> list[str]:
        """What the verdict means, and the share of tokens in common, in words."""
        lines, (a, b) = [_VERDICTS[self.verdict]], self._sides
        if self.verdict == "same-ids" and "probes" in self.counts():
            lines[0] += " But some texts give other results."
        if "files" in self.counts():
            lines[0] += " Their files differ in ways that transformers does not load."
        if a.size and b.size:
            first, second = (_share(self.in_common, side.size) for side in (a, b))
            shares = f"{first} of the first and {second} of the second"
            lines.append(f"{count(self.in_common, 'token')} in common: {shares}.")
        return lines + self._remarks

    def token_of(self, change: Change) -> ChangedToken | None:
        """The token that `change` is about, if any, with `token`, `text` and `added`."""
        return change_groups.changed_token(change, *self._sides)

    def search(self, query: str) -> list[Change]:
        """The changes that mention a text, in any case. Those of that very token come first.

        Args:
            query: A part of a token as it reads or as it is stored, an id, or any other value.

        Returns:
            A list of `Change`.

        Raises:
            InputError: The query is not a text, or is too long.

        Example:
            >>> _ = bench.add(["<audio>", "<image>"])
            >>> bench.changes().search("audio")[0].after
            1014
        """
        check_unicode("The query", query)
        check_limit("The length of the query", len(query), MAX_QUERY_CHARS)
        query = re.sub(r"^#(?=[0-9]+$)", "", query)  # As the Vocabulary writes an id.
        part, whole = query.casefold(), f"\0{query}\0"
        exact, others = [], []
        for change, (readable, stored) in zip(self.changes, self._searched, strict=True):
            if whole in stored or (whole in readable.replace("\0 ", "\0")) or whole in readable:
                exact.append(change)
            elif part in readable.casefold():
                others.append(change)
        return exact + others

    @cached_property
    def _searched(self) -> list[tuple[str, str]]:
        """For each change, what may match in part, and what must match whole, between NULs."""
        found = []
        for change in self.changes:
            values = [str(value) for value in change[1:] if value is not None]
            readable = values
            if token := self.token_of(change):
                values = [*values, token.earlier] if token.earlier else values
                readable = [token.data.decode(errors="replace")]
                readable += [change.before] if change.area == "renamed" else []
                readable += [change.before, change.after] if change.area == "flags" else []
                if not token.token.isascii() and token.token != readable[0]:
                    values = [value for value in values if len(value) > 1]  # "ñ" is not byte f1.
            found.append(("\0".join(["", *readable, ""]), "\0".join(["", *values, ""])))
        return found

    def groups(self, changes: Sequence[Change] | None = None) -> list[ChangeGroup]:
        """`changes`, or all, with each numbered run of added tokens folded into one group."""
        return list(
            change_groups.groups(self.changes if changes is None else changes, *self._sides)
        )

    def counts(self) -> dict[Area, int]:
        """How many changes each area has."""
        return dict(Counter(change.area for change in self.changes))

    def sentences(self, most: int = 5) -> list[str]:
        """Every change in words, or one line for an area that has more than `most`."""
        lines: list[str] = []
        for area, number in self.counts().items():
            changes = [self._as_read(change) for change in self[area][: most or 1]]
            many = [f"{number:,} {_MANY[area]}, such as {changes[0]}"]
            lines += map(str, changes) if number <= most else many
        return lines

    def _as_read(self, change: Change) -> Change:
        token = self.token_of(change)
        return change._replace(subject=token.text) if token and change.area != "renamed" else change

    def template_words(self, name: str = "default") -> list[Segment]:
        """The template `name`, if it changed, in parts of `kind` "same", "lost" or "gained"."""
        changed = (change for change in self["templates"] if change.subject == name)
        return next((word_diff(one.before or "", one.after or "") for one in changed), [])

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
        """Gives the counts, the verdict and the changes as plain data."""
        return {"counts": self.counts(), **super().to_dict()}

    def _outline(self) -> Outline:
        if not self:
            return Outline("Diff: no differences", self._remarks)
        title = f"Diff: {self.verdict}, {count(len(self), 'change')}"
        return Outline(title, [*self.overview()[1:], *self.sentences()])


def _share(part: int, whole: int) -> str:
    """Rounded down, so that only all of them is 100%."""
    return f"{1000 * part // whole / 10:g}%"
