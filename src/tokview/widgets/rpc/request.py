"""One widget's end of the conversation, and the registry of handlers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from tokview.backends.snapshot import Snapshot
from tokview.corpus.scan import Data, DatasetReport
from tokview.session.session import Session
from tokview.vocab.query import Query
from tokview.workbench import Workbench, session_of

Handler = TypeVar("Handler", bound=Callable[..., Any])
T = TypeVar("T")


@dataclass
class Peer:
    bench: Workbench
    #: The tokenizers that it is compared with.
    others: list[Workbench] = field(default_factory=list)
    data: Data | None = None
    report: DatasetReport | None = None
    #: What the vocabulary table last showed.
    query: Query = field(default_factory=Query)
    upload: bytearray = field(default_factory=bytearray)
    progress: Callable[[str], None] = lambda _: None
    _remembered: dict[str, tuple[object, Any]] = field(default_factory=dict)

    @property
    def session(self) -> Session:
        return session_of(self.bench)

    @property
    def snapshot(self) -> Snapshot:
        return self.session.history.current

    def remember(self, purpose: str, key: object, compute: Callable[[], T]) -> T:
        """The last result for a purpose, so that turning a page does not redo the work."""
        key = (self.session.history.revision, key)
        if purpose not in self._remembered or self._remembered[purpose][0] != key:
            self._remembered[purpose] = (key, compute())
        value: T = self._remembered[purpose][1]
        return value


class Method(NamedTuple):
    handler: Callable[..., Any]
    writes: bool


METHODS: dict[str, Method] = {}


def reads(handler: Handler) -> Handler:
    METHODS[handler.__name__] = Method(handler, writes=False)
    return handler


def writes(handler: Handler) -> Handler:
    """A write is refused unless it carries the present revision."""
    METHODS[handler.__name__] = Method(handler, writes=True)
    return handler
