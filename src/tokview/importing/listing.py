"""What a file lists, whatever its format."""

import re
from dataclasses import dataclass, field

from tokview.core.errors import InputError
from tokview.core.phrases import quoted
from tokview.core.state import Added


@dataclass
class Listing:
    name: str
    tokens: dict[str, Added] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    #: The ids that the file gives. They are compared with the outcome, not enforced.
    ids: dict[str, int] = field(default_factory=dict)
    #: Whatever was skipped or assumed, so that nothing is silent.
    notes: list[str] = field(default_factory=list)

    @property
    def with_role(self) -> set[str]:
        return set(self.roles.values())

    def add(self, token: Added, role: str | None = None) -> None:
        if not token.text:
            note = f"Left out: the empty string that {self.name} lists as {role or 'a token'}."
            self.notes += [note] * (note not in self.notes)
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
