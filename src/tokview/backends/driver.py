"""What a session needs of a tokenizer object: to read it, and to prepare writes to it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from tokview.backends.compat.attributes import copy_attributes, read_attributes
from tokview.backends.snapshot import ForeignFile, Snapshot, guess_places
from tokview.core.errors import EditError
from tokview.core.plan import Plan
from tokview.core.state import State
from tokview.core.writes import ABSENT, Write, prepare_entries

#: How much a read may cost. Only an exact one sees everything that was changed outside tokview.
Care = Literal["own_write", "keystroke", "cell", "exact"]


class Driver(ABC):
    """Reads one kind of tokenizer into a snapshot, and prepares the writes that change it."""

    #: Whether the history should last as long as the user's object does.
    keeps_history = True

    def __init__(self, subject: Any) -> None:
        #: The user's own object.
        self.subject = subject
        #: The transformers tokenizer: that object, or our wrapper around a bare backend.
        self.tok = subject
        #: The folder that it was loaded from, when tokview did the loading.
        self.folder: Path | None = None
        #: Whether the user named that folder, and not a repository on the hub.
        self.is_local = False
        #: Set if a folder was opened as a lone config, because it has nothing else.
        self.folder_without_vocabulary: Path | None = None
        #: Set if tokview has read it from another format.
        self.foreign_file: ForeignFile | None = None

    @abstractmethod
    def read(self, last: Snapshot | None = None, care: Care = "exact") -> Snapshot:
        """Reads the tokenizer as it is now. Parts that did not change are shared with `last`."""

    @abstractmethod
    def prepare(self, now: Snapshot, plan: Plan) -> list[Write]:
        """Gives the writes that bring the object to the plan's state."""

    @abstractmethod
    def prepare_return(self, now: Snapshot, target: Snapshot) -> list[Write]:
        """Gives the writes that bring the object back to exactly what it was."""

    def _snapshot(self, last: Snapshot | None, **fields: Any) -> Snapshot:
        """Makes a snapshot of the object's attributes, and of `fields` that a subclass has read."""
        attributes = copy_attributes(vars(self.tok))
        if "pipeline" in fields:
            del attributes["_tokenizer"]
        for large in ("added", "pipeline"):
            if last and large in fields and fields[large] == getattr(last.state, large):
                fields[large] = getattr(last.state, large)
        if last:
            file = last.foreign_file
            places = last.places
        else:
            file = self.foreign_file
            places = () if file else guess_places(attributes, self.folder)
        return Snapshot(
            State(**{**read_attributes(self.tok), **fields}),
            origin=str(attributes.get("name_or_path") or ""),
            tokenizer_class=type(self.tok),
            attributes=attributes,
            places=places,
            foreign_file=file,
        )

    def _attribute_write(self, now: Snapshot, wanted: Mapping[str, Any]) -> Write:
        """Gives the write that leaves the object with just the `wanted` attributes."""
        changed = {}
        for name in {**now.attributes, **wanted}:
            value = wanted.get(name, ABSENT)
            if value is not now.attributes.get(name, ABSENT):
                changed[name] = value
        return prepare_entries(vars(self.tok), changed)


class ReadOnlyDriver(Driver):
    """The driver of what never changes. Its snapshot says why it cannot be edited."""

    def __init__(self, subject: Any, snapshot: Snapshot) -> None:
        super().__init__(subject)
        self.keeps_history = subject is not None
        self._only = snapshot

    def read(self, last: Snapshot | None = None, care: Care = "exact") -> Snapshot:
        return last or self._only

    def prepare(self, now: Snapshot, plan: Plan) -> list[Write]:
        raise EditError(now.cannot["edit"])

    def prepare_return(self, now: Snapshot, target: Snapshot) -> list[Write]:
        raise EditError(now.cannot["edit"])
