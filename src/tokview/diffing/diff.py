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
from tokview.core.text_diff import Segment, diff_words
from tokview.core.vocabulary import Spelling
from tokview.diffing import change_groups
from tokview.diffing.change import Change
from tokview.diffing.change_groups import ChangedToken, ChangeGroup, DiffSide

if TYPE_CHECKING:
    import pandas as pd

#: What follows the number of an area's changes.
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
_UNKNOWN = DiffSide(Spelling(), {}, 0)
#: What the widget and the sentences call each kind of change.
_AREA_WORDS: dict[Area, str] = {
    "added": "added",
    "removed": "removed",
    "renamed": "renamed",
    "moved": "moved",
    "flags": "flags",
    "roles": "roles",
    "extras": "extras listed as special",
    "settings": "settings",
    "pipeline": "pipeline",
    "templates": "chat templates",
    "probes": "sample texts probes",
    "files": "in a file in the files",
}
_SHORTEST_AREA_WORD = 4


class Diff(Report):
    """What changes from one tokenizer to another. Falsy when they behave the same.

    It iterates over `Change`s, and `diff["renamed"]` gives those of one area.
    """

    _plain_names = ("verdict", "in_common", "changes")

    def __init__(
        self,
        changes: Sequence[Change],
        a: DiffSide = _UNKNOWN,
        b: DiffSide = _UNKNOWN,
        remark: str | None = None,
    ) -> None:
        self.changes = list(changes)
        self._sides = (a, b)
        self._remarks = [remark] if remark else []

    def __iter__(self) -> Iterator[Change]:
        return iter(self.changes)

    def __len__(self) -> int:
        return len(self.changes)

    def __getitem__(self, area: Area) -> list[Change]:
        """Gives the changes in one area, as in `diff["renamed"]`."""
        if area not in _MANY:
            raise KeyError(f"{area!r} is not one of {', '.join(_MANY)}")
        return [change for change in self.changes if change.area == area]

    @property
    def verdict(self) -> Verdict:
        """One of "identical", "same-ids", "extended" and "incompatible"."""
        areas = self.counts().keys()
        if areas & {"removed", "renamed", "moved"}:
            return "incompatible"
        if "added" in areas:
            return "extended"
        return "same-ids" if areas else "identical"

    @property
    def in_common(self) -> int:
        """How many tokens both have, at whatever ids."""
        counts = self.counts()
        return max(0, self._sides[0].size - counts.get("removed", 0) - counts.get("renamed", 0))

    def overview(self) -> list[str]:
        """Says what the verdict means, and what share of the tokens both have."""
        lines = [_VERDICTS[self.verdict]]
        if self.verdict == "same-ids" and "probes" in self.counts():
            lines[0] += " But some texts give other results."
        if "files" in self.counts():
            lines[0] += " Their files differ in ways that transformers does not load."
        a, b = self._sides
        if a.size and b.size:
            first = _format_share(self.in_common, a.size)
            second = _format_share(self.in_common, b.size)
            shares = f"{first} of the first and {second} of the second"
            lines.append(f"{count(self.in_common, 'token')} in common: {shares}.")
        return lines + self._remarks

    def token_of(self, change: Change) -> ChangedToken | None:
        """Gives the token that `change` is about, if any, with `token`, `text` and `added`."""
        return change_groups.find_changed_token(change, *self._sides)

    def search(self, query: str) -> list[Change]:
        """Finds the changes that mention a text, in any case. Those of that very token come first.

        Args:
            query: A part of a token as it reads or as it is stored, an id, any other value, or
                a kind of change, such as "renamed" or "template".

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
        part = query.casefold()
        whole = f"\0{query}\0"
        areas = [area for area, words in _AREA_WORDS.items() if f" {part}" in f" {words}"]
        if len(part) < _SHORTEST_AREA_WORD:
            areas = []
        exact = []
        others = []
        for change, (readable, stored) in zip(self.changes, self._search_texts, strict=True):
            unspaced = readable.replace("\0 ", "\0")
            if whole in stored or whole in readable or whole in unspaced:
                exact.append(change)
            elif part in readable.casefold() or change.area in areas:
                others.append(change)
        return exact + others

    @cached_property
    def _search_texts(self) -> list[tuple[str, str]]:
        """For each change, what may match in part, and what must match whole, between NULs."""
        return [_write_search_texts(change, self.token_of(change)) for change in self.changes]

    def groups(self, changes: Sequence[Change] | None = None) -> list[ChangeGroup]:
        """Gives `changes`, or all, with each numbered run of added tokens folded into a group."""
        return list(
            change_groups.fold_changes(self.changes if changes is None else changes, *self._sides)
        )

    def counts(self) -> dict[Area, int]:
        """Counts the changes in each area."""
        return dict(Counter(change.area for change in self.changes))

    def sentences(self, most: int = 5) -> list[str]:
        """Puts each change in words. An area that has more than `most` gets one line."""
        lines: list[str] = []
        for area, number in self.counts().items():
            changes = [self._as_read(change) for change in self[area][: most or 1]]
            if number <= most:
                lines += map(str, changes)
            else:
                lines.append(f"{number:,} {_MANY[area]}, such as {changes[0]}")
        return lines

    def _as_read(self, change: Change) -> Change:
        """Gives the change with its token as that reads, not as it is stored."""
        token = self.token_of(change)
        if token is None or change.area == "renamed":
            return change
        return change._replace(subject=token.text)

    def _find_template_versions(self, name: str) -> tuple[str, str] | None:
        """Gives a template before and after, if it changed. A missing one is empty."""
        for change in self["templates"]:
            if change.subject == name:
                return change.before or "", change.after or ""
        return None

    def template_words(self, name: str = "default") -> list[Segment]:
        """Cuts the template `name`, if changed, into parts of `kind` "same", "lost" or "gained"."""
        versions = self._find_template_versions(name)
        return diff_words(*versions) if versions else []

    def template_diff(self, name: str = "default") -> str:
        """Gives the lines of a chat template that differ, as a unified diff. Empty if none do.

        Args:
            name: The template's name. A tokenizer's only template is "default".

        Example:
            >>> bench.configure(chat_template="{{ messages }}")
            >>> bench.changes().template_diff().splitlines()[-1]
            '+{{ messages }}'
        """
        versions = self._find_template_versions(name)
        if versions is None:
            return ""
        old, new = (text.split("\n") for text in versions)
        return "\n".join(difflib.unified_diff(old, new, "a", "b", n=1, lineterm=""))

    def to_pandas(self) -> "pd.DataFrame":
        """Gives a DataFrame with a line for each change."""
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


def _write_search_texts(change: Change, token: ChangedToken | None) -> tuple[str, str]:
    """Writes a change's values as they read, and as they are stored, each between NULs."""
    stored = [str(value) for value in change[1:] if value is not None]
    if token is None:
        return _put_between_nuls(stored), _put_between_nuls(stored)
    if token.earlier:
        stored.append(token.earlier)
    decoded = token.data.decode(errors="replace")
    readable = [decoded]
    if change.area == "renamed":
        readable.append(change.before)
    elif change.area == "flags":
        readable += [change.before, change.after]
    if not token.token.isascii() and token.token != decoded:
        stored = [value for value in stored if len(value) > 1]  # "ñ" is not byte f1.
    return _put_between_nuls(readable), _put_between_nuls(stored)


def _put_between_nuls(values: list[str]) -> str:
    return "\0".join(["", *values, ""])


def _format_share(part: int, whole: int) -> str:
    """Writes a percentage, rounded down so that only all of them is 100%."""
    return f"{1000 * part // whole / 10:g}%"
