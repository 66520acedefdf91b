"""What an import would do, for the user to read."""

from dataclasses import dataclass

from tokview.core.phrases import count, join_phrases, quote, quote_all
from tokview.core.report import Outline, Report


@dataclass(frozen=True, repr=False)
class ImportPlan(Report):
    """What `Workbench.import_tokens` would do with a file."""

    #: The file's name.
    name: str
    #: What the file was read as: "UTF-8", "UTF-16", or the encoding that you named.
    encoding: str
    #: Every token in the file, in order.
    tokens: list[str]
    #: Those that the tokenizer lacks.
    new: list[str]
    #: Those of the new ones that will not be special.
    plain: list[str]
    #: Those that are ordinary tokens now or would replace one, and so need `promote=True`.
    ordinary: list[str]
    #: Those that `skip_ordinary` leaves out.
    skipped: list[str]
    roles: dict[str, str]
    #: The present token of each role that the file gives to another.
    replaced: dict[str, str]
    #: The id that each token would have.
    ids: dict[str, int]
    #: Whether the new tokens go into free slots.
    claim: bool
    notes: list[str]

    def lines(self) -> list[str]:
        """Gives the preview in words."""
        lines = ["No new tokens"]
        if self.new:
            verb = "Uses free slots for" if self.claim else "Appends"
            new = f"{count(len(self.new), 'new token')} from id {self.ids[self.new[0]]}"
            lines = [f"{verb} {new}: {quote_all(self.new, 8)}"]
        if self.plain:
            lines.append(f"{len(self.plain):,} plain, not special")
        known = len(self.tokens) - len({*self.new, *self.ordinary, *self.skipped})
        if known:
            lines.append(f"{known:,} already added")
        for texts, fate in ((self.ordinary, "to promote"), (self.skipped, "left out")):
            if texts:
                lines.append(f"{count(len(texts), 'ordinary token')} {fate}: {quote_all(texts)}")
        if self.roles:
            roles = [f"{role} = {quote(text)}" for role, text in self.roles.items()]
            lines.append(f"{count(len(roles), 'role')}: {join_phrases(roles, most=8)}")
        for role, text in self.replaced.items():
            lines.append(f"Replaces the {role}: {quote(text)} → {quote(self.roles[role])}")
        lines.append(f"Read as {self.encoding}")
        return [*lines, *self.notes]

    def _outline(self) -> Outline:
        return Outline(f"Import of {self.name}", self.lines())
