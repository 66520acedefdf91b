"""What a file lists, whatever its format."""

import re
from dataclasses import dataclass, field

from tokview.core.errors import InputError
from tokview.core.phrases import quote, quote_all
from tokview.core.state import Added

BRACKETED = re.compile(r"[<\[].*[>\]]|>>.*<<", re.DOTALL)
ROLE_HEADS = ("role", "roles")
_COMMENT = re.compile(r"```|# \w|// \w")


@dataclass
class Listing:
    """The tokens, roles and ids that were read from one file."""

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
        """The texts of the tokens that have a role."""
        return set(self.roles.values())

    def add(self, token: Added, role: str | None = None) -> None:
        """Lists a token, whose first flags count, and refuses a second token for one role."""
        if not token.text:
            note = f"Left out: the empty string that {self.name} lists as {role or 'a token'}."
            if note not in self.notes:
                self.notes.append(note)
            return
        self.tokens.setdefault(token.text, token)
        if role and self.roles.setdefault(role, token.text) != token.text:
            raise InputError(
                f"{self.name} gives {role} to both {quote_all([self.roles[role], token.text])}."
            )


def to_role_name(cell: str) -> str:
    """Gives the role that a cell names: 'audio' and 'Audio_Token' both mean `audio_token`."""
    name = "_".join(cell.lower().split())
    return name if name.endswith("_token") else f"{name}_token"


def parse_id(value: object) -> int | None:
    """Reads an id such as 7, "7" or 7.0, as spreadsheets write one. Gives None for the rest."""
    found = re.fullmatch(r"([0-9]{1,12})(\.0+)?", str(value))
    return int(found[1]) if found else None


def check_only_tokens(listing: Listing, *, has_header: bool) -> None:
    """Refuses a title, a comment or a code fence, which would silently become a token."""
    tokens = list(listing.tokens)
    if not has_header and _is_role_column(listing.name, tokens):
        raise InputError(f"{listing.name} looks like a role column without its token column.")
    if suspects := _find_suspects(tokens, has_header=has_header):
        raise InputError(
            f"{listing.name}: {quote(suspects[0])} looks like a title or a comment, not a token. "
            "Delete that line, or use a JSON list if it is a token."
        )


def has_table_suffix(name: str) -> bool:
    return name.lower().endswith((".csv", ".tsv"))


def _is_role_column(name: str, tokens: list[str]) -> bool:
    if len(tokens) < 2 or tokens[0].lower() not in ROLE_HEADS:
        return False
    return has_table_suffix(name) or all(token.lower().endswith("_token") for token in tokens[1:])


def _find_suspects(tokens: list[str], *, has_header: bool) -> list[str]:
    """Finds the tokens that look like a title or a comment, the likeliest first."""
    plain = [token for token in tokens if token.strip() and not BRACKETED.fullmatch(token)]
    markers = len(tokens) - len(plain)
    suspects = [token for token in plain if _COMMENT.match(token)]
    if len(plain) <= markers:  # Among markers, a phrase at either end is a title or a footer.
        ends = tokens[-1:] if has_header else tokens[:1] + tokens[-1:]
        suspects += [token for token in ends if token in plain and " " in token.strip()]
    is_word_above_markers = plain == tokens[:1] and markers > 1
    if is_word_above_markers and not has_header:
        suspects += plain
    return suspects
