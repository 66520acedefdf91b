"""Lets clicks queue: one that was made before an earlier click was answered is not stale."""

from dataclasses import dataclass


@dataclass
class OwnWrites:
    """The latest run of revisions that only this widget's clicks made."""

    first: int = -1
    last: int = -1
    #: Before this revision, an id may have stood for another token.
    ids_hold_since: int = -1

    def caught_up(self, seen: int, *, names_ids: bool) -> int:
        """The revision that must still hold for a click that was made at `seen`."""
        earliest = max(self.first, self.ids_hold_since) if names_ids else self.first
        return self.last if earliest <= seen <= self.last else seen

    def record(self, before: int, after: int, *, moved_ids: bool) -> None:
        if before != self.last:
            self.first = before
        self.last = after
        if moved_ids:
            self.ids_hold_since = after
