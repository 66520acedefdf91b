"""What every edit has, and the edit made of several."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tokview.backends.snapshot import Snapshot
from tokview.core.state import State


@dataclass(frozen=True)
class Edit(ABC):
    #: Apply it even though the tokenizer's class would discard it on load.
    force: bool = field(default=False, kw_only=True)

    @abstractmethod
    def apply(self, state: State, snapshot: Snapshot) -> State:
        """Validates and returns the next state. `snapshot` only tells about the class."""

    @abstractmethod
    def describe(self, before: State, after: State) -> str: ...

    @abstractmethod
    def to_code(self) -> str:
        """The call on a Workbench named `bench` that makes this edit."""

    def parts(self) -> Sequence["Edit"]:
        return [self]

    def forced(self) -> "Edit":
        return replace(self, force=True)

    def _call(self, method: str, *arguments: Any, **options: Any) -> str:
        if not options.get("promote"):
            options.pop("promote", None)
        takes_force = method not in ("tidy", "clear_truncation", "sync_model")
        options |= {"force": True} if self.force and takes_force else {}
        written = [*map(repr, arguments), *(f"{name}={value!r}" for name, value in options.items())]
        return f"bench.{method}({', '.join(written)})"


@dataclass(frozen=True, repr=False)
class Batch(Edit):
    """Several edits as one step."""

    summary: str
    edits: tuple[Edit, ...]

    def apply(self, state: State, snapshot: Snapshot) -> State:
        for edit in self.edits:
            state = edit.apply(state, snapshot)
        return state

    def describe(self, before: State, after: State) -> str:
        return self.summary

    def forced(self) -> Edit:
        return replace(self, edits=tuple(edit.forced() for edit in self.edits), force=True)

    def to_code(self) -> str:
        return "\n".join(edit.to_code() for edit in self.edits)

    def parts(self) -> Sequence[Edit]:
        return [part for edit in self.edits for part in edit.parts()]

    def __repr__(self) -> str:
        return self.summary
