"""The steps taken on one tokenizer."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tokview.backends.snapshot import Snapshot
from tokview.core.state import State
from tokview.edits.base import Edit
from tokview.model.writing import ModelChange
from tokview.session.processor import ProcessorChange


@dataclass(frozen=True, repr=False, eq=False)
class Step:
    """One entry of the history. It prints as its description."""

    description: str
    #: None for a change that was made outside tokview.
    edit: Edit | None
    before: Snapshot
    after: Snapshot
    model_change: ModelChange | None = None
    processor_change: ProcessorChange | None = None

    def __repr__(self) -> str:
        return self.description


@dataclass
class History:
    """Holds no reference to the tokenizer, model or processor, so it keeps none alive."""

    start: Snapshot
    current: Snapshot
    done: list[Step] = field(default_factory=list)
    undone: list[Step] = field(default_factory=list)
    revision: int = 0
    saved: tuple[State, Path] | None = None
    model: Callable[[], Any] = lambda: None
    processor: Callable[[], Any] = lambda: None

    def push(self, step: Step) -> None:
        self.done.append(step)
        self.undone.clear()

    @property
    def is_unsaved(self) -> bool:
        return self.current.state != (self.saved[0] if self.saved else self.start.state)


_HISTORIES: dict[int, History] = {}


def history_of(subject: Any, read: Callable[[], Snapshot], *, keep: bool) -> History:
    """With `keep` it lasts as long as `subject`. As an attribute it would get pickled too."""
    if keep and id(subject) in _HISTORIES:
        return _HISTORIES[id(subject)]
    snapshot = read()
    history = History(snapshot.without_caches(), snapshot)
    if keep:
        _HISTORIES[id(subject)] = history
        weakref.finalize(subject, _HISTORIES.pop, id(subject), None)
    return history
