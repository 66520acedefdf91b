"""Two small clean-ups that checks offer as fixes."""

from dataclasses import dataclass, replace

from tokview.backends.snapshot import Snapshot
from tokview.core.state import State
from tokview.edits.base import Edit


@dataclass(frozen=True)
class Tidy(Edit):
    def apply(self, state: State, snapshot: Snapshot) -> State:
        return replace(state, extras=tuple(filter(None, dict.fromkeys(state.extras))))

    def describe(self, before: State, after: State) -> str:
        return "Drop empty and repeated entries from the list of special tokens"

    def to_code(self) -> str:
        return self._call("tidy")


@dataclass(frozen=True)
class ClearTruncation(Edit):
    def apply(self, state: State, snapshot: Snapshot) -> State:
        return replace(state, truncation=None, padding=None)

    def describe(self, before: State, after: State) -> str:
        return "Clear the truncation and padding left in the backend"

    def to_code(self) -> str:
        return self._call("clear_truncation")
