"""What a handler gets, and the registry of handlers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from tokview import DatasetReport, Workbench
from tokview.core.progress import Progress
from tokview.widgets.rpc.corpus_choice import CorpusChoices
from tokview.widgets.rpc.own_writes import OwnWrites

Handler = TypeVar("Handler", bound=Callable[..., Any])
T = TypeVar("T")
#: For each purpose, so that a widget that is shown twice keeps the result of both displays.
_REMEMBERED_RESULTS = 2


class Remembered(NamedTuple):
    revision: int
    key: object
    value: Any


@dataclass
class WidgetState:
    """What the kernel keeps for one widget between requests."""

    bench: Workbench
    #: The tokenizers that it is compared with.
    others: list[Workbench] = field(default_factory=list)
    #: `Workbench.scan`, with the widget's data filled in, and its other arguments as last chosen.
    scan: Callable[..., DatasetReport] | None = None
    scan_options: dict[str, Any] = field(default_factory=dict)
    report: DatasetReport | None = None
    #: By display, since a widget may be shown twice and each may be importing a file.
    uploads: dict[str, bytearray] = field(default_factory=dict)
    remembered: dict[str, list[Remembered]] = field(default_factory=dict)
    corpus: CorpusChoices = field(default_factory=CorpusChoices)
    own_writes: OwnWrites = field(default_factory=OwnWrites)


@dataclass
class Request:
    widget: WidgetState
    #: That of the tokenizer when the request came.
    revision: int
    #: Which display of the widget asks.
    display: str = ""
    buffers: Sequence[bytes] = ()
    progress: Progress | None = None

    @property
    def bench(self) -> Workbench:
        return self.widget.bench

    def remember(self, purpose: str, key: object, compute: Callable[[], T]) -> T:
        """A recent result for a purpose, so that turning a page does not redo the work."""
        remembered = self.widget.remembered
        recent = [one for one in remembered.get(purpose, ()) if one.revision == self.revision]
        found = next((one for one in recent if one.key == key), None)
        found = found or Remembered(self.revision, key, compute())
        others = [one for one in recent if one is not found]
        remembered[purpose] = [found, *others][:_REMEMBERED_RESULTS]
        value: T = found.value
        return value


class Method(NamedTuple):
    handler: Callable[..., Any]
    writes: bool


METHODS: dict[str, Method] = {}


def reads(handler: Handler) -> Handler:
    METHODS[handler.__name__] = Method(handler, writes=False)
    return handler


def writes(handler: Handler) -> Handler:
    """A write is refused if the tokenizer was changed from elsewhere since it was clicked."""
    METHODS[handler.__name__] = Method(handler, writes=True)
    return handler
