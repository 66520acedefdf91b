"""What a file lists, whatever its format."""

import re
from dataclasses import dataclass, field

from tokview.core.errors import InputError
from tokview.core.phrases import quote, quoted
from tokview.core.state import Added

BRACKETED = re.compile(r"[<\[].*[>\]]|>>.*<<", re.DOTALL)
ROLE_HEADS = ("role", "roles")


@dataclass
class Listing:
    name: str
    tokens: dict[str, Added] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    #: The ids that the file gives. They are compared with the outcome, not enforced.
    ids: dict[str, int] = field(default_factory=dict)
    #: Whatever was skipped or assumed, so that nothing is silent.
    notes: list[str] = field(default_factory=list)
    encoding: str = "UTF-8"

    @property
    def with_role(self) -> set[str]:
        return set(self.roles.values())

    def add(self, token: Added, role: str | None = None) -> None:
        if not token.text:
            note = f"Left out: the empty string that {self.name} lists as {role or 'a token'}."
            if note not in self.notes:
                self.notes.append(note)
            return
        self.tokens.setdefault(token.text, token)
        if role and self.roles.setdefault(role, token.text) != token.text:
            raise InputError(
                f"{self.name} gives {role} to both {quoted([self.roles[role], token.text])}."
            )


def role_name(cell: str) -> str:
    """'audio' and 'Audio_Token' both mean `audio_token`."""
    name = "_".join(cell.lower().split())
    return name if name.endswith("_token") else f"{name}_token"


def whole_number(value: object) -> int | None:
    """7, "7" or 7.0, as pandas and spreadsheets write an id."""
    found = re.fullmatch(r"([0-9]{1,12})(\.0+)?", str(value))
    return int(found[1]) if found else None


def refuse_what_is_no_token(listing: Listing, *, has_header: bool) -> None:
    """A title, comment or code fence would otherwise be added as a token, without a word."""
    tokens = list(listing.tokens)
    plain = [token for token in tokens if token.strip() and not BRACKETED.fullmatch(token)]
    suspects = [token for token in plain if re.match(r"```|# \w|// \w", token)]
    markers = len(tokens) - len(plain)
    is_table = listing.name.lower().endswith((".csv", ".tsv"))
    if (
        not has_header
        and len(tokens) > 1
        and tokens[0].lower() in ROLE_HEADS
        and (is_table or all(t.lower().endswith("_token") for t in tokens[1:]))
    ):
        raise InputError(f"{listing.name} looks like a role column without its token column.")
    ends = tokens[-1:] if has_header else tokens[:1] + tokens[-1:]
    if 0 < len(plain) <= markers:
        suspects += [token for token in ends if token in plain and " " in token.strip()]
    if not has_header and plain == tokens[:1] and markers > 1:
        suspects += plain
    if suspects:
        raise InputError(
            f"{listing.name}: {quote(suspects[0])} looks like a title or a comment, not a token. "
            "Delete that line, or use a JSON list if it is a token."
        )
