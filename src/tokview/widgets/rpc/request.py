"""What a handler gets, and the registry of handlers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from tokview import DatasetReport, Workbench

Handler = TypeVar("Handler", bound=Callable[..., Any])
T = TypeVar("T")


@dataclass
class WidgetState:
    """What the kernel keeps for one widget between requests."""

    bench: Workbench
    #: The tokenizers that it is compared with.
    others: list[Workbench] = field(default_factory=list)
    #: `Workbench.scan`, with the widget's data and columns filled in.
    scan: Callable[..., DatasetReport] | None = None
    default_split: str = ""
    report: DatasetReport | None = None
    #: The keywords of the search that the table last showed.
    search: dict[str, Any] = field(default_factory=dict)
    #: By display, since a widget may be shown twice and each may be importing a file.
    uploads: dict[str, bytearray] = field(default_factory=dict)
    remembered: dict[str, tuple[object, Any]] = field(default_factory=dict)


@dataclass
class Request:
    widget: WidgetState
    #: That of the tokenizer when the request came.
    revision: int
    #: Which display of the widget asks.
    display: str = ""
    buffers: Sequence[bytes] = ()
    progress: Callable[[str], None] | None = None

    @property
    def bench(self) -> Workbench:
        return self.widget.bench

    def remember(self, purpose: str, key: object, compute: Callable[[], T]) -> T:
        """The last result for a purpose, so that turning a page does not redo the work."""
        remembered, key = self.widget.remembered, (self.revision, key)
        if purpose not in remembered or remembered[purpose][0] != key:
            remembered[purpose] = (key, compute())
        value: T = remembered[purpose][1]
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
