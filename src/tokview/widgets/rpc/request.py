"""What a handler gets, what the kernel keeps for a widget, and the registry of handlers."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeVar

from tokview import Corpus, DatasetReport, Workbench
from tokview.core.progress import Progress, report_nothing
from tokview.widgets.rpc.jobs import Jobs

Handler = TypeVar("Handler", bound=Callable[..., Any])
T = TypeVar("T")
Which = Literal["corpus", "other"]

#: For each purpose, so that a widget that is shown twice keeps the result of both displays.
_REMEMBERED_RESULTS = 2
#: A stream may stall in the middle of a step, and that must not hold up the notebook.
_SECONDS_FOR_A_STEP = 5
#: Stands in for the text that the model knows already, until the user chooses some.
_SAMPLE = (
    "The committee met on Tuesday, 14 May, and agreed (after a long debate) to publish the report.",
    '"Would you like some tea?" she asked. "No, thanks... I\'ve just had coffee!"',
    "Water boils at 100 °C at sea level; on a mountain, where the air is thinner, it boils sooner.",
    "To reset your password, open Settings > Account and follow the link that we send by e-mail.",
    "Prices rose by 3.5% last year, while wages -- adjusted for inflation -- fell again.",
    "Summarize the following article in three sentences, and explain why its author disagrees.",
    "Steps:\n\n1. Preheat the oven.\n2. Mix flour, sugar and eggs.\n3. Bake for 25-30 minutes.\n",
    'def mean(values):\n    """The average."""\n    return sum(values) / len(values)\n',
    "for (let i = 0; i < rows.length; i++) {\n\tconsole.log(`${i}: ${rows[i].name}`);\n}",
    "SELECT name, COUNT(*) AS orders FROM customers WHERE country = 'DE' GROUP BY name;",
)


@dataclass(frozen=True, eq=False)
class CorpusChoice:
    """A corpus as the user gave it, with the options to read it by."""

    data: Any
    columns: str | Sequence[str] | None = None
    split: str | None = None
    encoding: str | None = None
    #: For what has no name of its own.
    name: str | None = None
    #: Set once it has been read, so that going back to it reads nothing.
    counted: Corpus | None = None


_SAMPLE_CHOICE = CorpusChoice(_SAMPLE, name="A short sample of English and code")


@dataclass
class CorpusChoices:
    """The two texts that the Corpus tab works on."""

    chosen: dict[Which, CorpusChoice] = field(default_factory=lambda: {"other": _SAMPLE_CHOICE})
    #: The last of each that was read, to go back to when another cannot be.
    readable: dict[Which, CorpusChoice] = field(default_factory=dict)
    #: Grows with each choice, so that every display follows.
    version: int = 0

    def choose(self, which: Which, choice: CorpusChoice) -> None:
        """Puts another corpus in the place of one of the two."""
        self.chosen[which] = choice
        self.version += 1

    def read_again(self, which: Which, **options: Any) -> None:
        """Keeps the data of a corpus, and changes how it is read."""
        self.choose(which, replace(self.chosen[which], counted=None, **options))


@dataclass
class OwnWrites:
    """The latest run of revisions that only this widget's clicks made.

    It lets clicks queue: one that was made before an earlier click was answered is not stale.
    """

    first: int = -1
    last: int = -1
    #: Before this revision, an id may have stood for another token.
    ids_hold_since: int = -1

    def catch_up(self, seen: int, *, has_ids: bool) -> int:
        """Gives the revision that must still hold for a click that was made at `seen`."""
        earliest = max(self.first, self.ids_hold_since) if has_ids else self.first
        return self.last if earliest <= seen <= self.last else seen

    def record(self, before: int, after: int, *, has_freed_ids: bool) -> None:
        """Notes that a click led from one revision to another."""
        if before != self.last:
            self.first = before
        self.last = after
        if has_freed_ids:
            self.ids_hold_since = after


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
    #: Held while the dataset or a report is in use, since a scan runs in a thread of its own.
    dataset_lock: threading.Lock = field(default_factory=threading.Lock)
    #: By display, since a widget may be shown twice and each may be importing a file.
    uploads: dict[str, bytearray] = field(default_factory=dict)
    remembered: dict[str, list[Remembered]] = field(default_factory=dict)
    corpus: CorpusChoices = field(default_factory=CorpusChoices)
    own_writes: OwnWrites = field(default_factory=OwnWrites)
    jobs: Jobs = field(default_factory=Jobs)
    #: The model's `weights_stamp` after the last cell. None until this widget has run the model.
    weights_stamp: int | None = None
    #: How often a cell has changed that, which outdates all that the model gave.
    trainings: int = 0

    def note_weights(self) -> bool:
        """Looks whether a cell has trained the model, and tells if so."""
        if self.weights_stamp is None or self.weights_stamp == self.bench.weights_stamp:
            return False
        self.weights_stamp = None
        self.trainings += 1
        return True

    def make_way_for_cell(self) -> None:
        """Waits for a write, and has the reads rest until their next poll.

        The cell may load the folder that a click is saving into. Or it may train, while a scan
        borrows the random seeds of the whole process.
        """
        self.jobs.wait_for_write()
        self.jobs.end_model_runs()
        self.jobs.rest_reads()
        if self.dataset_lock.acquire(timeout=_SECONDS_FOR_A_STEP):
            self.dataset_lock.release()


@dataclass
class Request:
    """The first argument of every handler."""

    widget: WidgetState
    #: That of the tokenizer when the request came.
    revision: int
    #: Which display of the widget asks.
    display: str = ""
    buffers: Sequence[bytes] = ()
    #: For a long write to pass on.
    progress: Progress = report_nothing
    #: Takes a long write's result so far, for the next poll.
    show_partial: Callable[[Any], object] = lambda _: None

    @property
    def bench(self) -> Workbench:
        return self.widget.bench

    def remember(self, purpose: str, key: object, compute: Callable[[], T]) -> T:
        """Computes a result or gives a recent one, so that turning a page does not redo work."""
        found = None
        others = []
        for earlier in self.widget.remembered.get(purpose, ()):
            if earlier.revision != self.revision:
                continue
            if earlier.key == key:
                found = earlier
            else:
                others.append(earlier)
        if found is None:
            found = Remembered(self.revision, key, compute())
        self.widget.remembered[purpose] = [found, *others][:_REMEMBERED_RESULTS]
        value: T = found.value
        return value


def read_typed_path(typed: str) -> str:
    """Reads a path or a hub name from a box. File managers and Python put quotes around one."""
    path = typed.strip()
    is_quoted = len(path) > 1 and path[0] == path[-1] and path[0] in "\"'"
    return path[1:-1] if is_quoted else path


class Method(NamedTuple):
    handler: Callable[..., Any]
    kind: Literal["read", "write", "long write"]


METHODS: dict[str, Method] = {}


def reads(handler: Handler) -> Handler:
    """Registers a request that leaves the tokenizer alone. If it takes long, it returns a `Job`."""
    METHODS[handler.__name__] = Method(handler, "read")
    return handler


def writes(handler: Handler) -> Handler:
    """Registers a request that is refused if the tokenizer changed elsewhere since the click."""
    METHODS[handler.__name__] = Method(handler, "write")
    return handler


def writes_in_job(handler: Handler) -> Handler:
    """Registers a write that takes long. Wherever it calls `request.progress`, Stop may end it."""
    METHODS[handler.__name__] = Method(handler, "long write")
    return handler
