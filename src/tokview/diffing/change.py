"""One difference between two tokenizers."""

from typing import Any, NamedTuple

from tokview.core.choices import Area
from tokview.core.phrases import quote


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
