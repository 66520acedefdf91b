"""One sequence as a trainer has it, and how rows are cut to a length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, NamedTuple, Protocol

from tokview.core.choices import Fault
from tokview.core.phrases import count
from tokview.data.rows import Row
from tokview.encoding.trace import IGNORED_LABEL, Trace

#: Each fault with the sentences that explain it.
FaultNotes = dict[Fault, list[str]]

RUNNING_TEXT = "The rows are slices of one long text, so they may start and end anywhere."
_LEAST_SLICES = 3


@dataclass(slots=True)
class Example:
    """The ids that one part of a row becomes, with their masks."""

    ids: list[int]
    #: None where nothing says which tokens the loss sees.
    trained: list[int] | None
    #: 0 for padding. None where there is none.
    attention: list[int] | None = None
    #: Where the second and later sequences of a packed row start.
    starts: Sequence[int] = ()
    #: The faults that show in the row, and no longer in its ids.
    faults: FaultNotes = field(default_factory=dict)
    remarks: Sequence[str] = ()
    #: It is what an encoder-decoder learns to write.
    is_target: bool = False

    @property
    def length(self) -> int:
        """How many ids it has, padding aside."""
        return len(self.ids) - (self.attention.count(0) if self.attention else 0)

    @property
    def real_ids(self) -> list[int]:
        """Its ids without padding."""
        return list(compress(self.ids, self.attention)) if self.attention else self.ids

    @property
    def trained_padding(self) -> int:
        """How many tokens of padding the loss sees."""
        if not (self.attention and self.trained):
            return 0
        return sum(self.trained) - sum(compress(self.trained, self.attention))


class RowReader(Protocol):
    """Turns rows into examples."""

    #: How the rows are read, in a few words.
    description: str
    #: The same in sentences.
    remarks: list[str]
    #: The names of a row's sequences, if it has more than one.
    parts: tuple[str, ...]
    #: The columns that it reads.
    wanted: set[str]

    def read_examples(self, rows: Sequence[Row]) -> list[list[Example]]:
        """Gives each row's examples, one a part. It raises if any row cannot be read."""

    def trace(self, row: Row, part: int, example: Example) -> Trace:
        """Traces the tokens of one part, whose `example` is known already."""


class Cutting(NamedTuple):
    """How rows are cut to a length."""

    max_length: int | None
    #: The rows have been cut already.
    is_done: bool = False
    keeps_end: bool = False
    packs: bool = False
    #: A long row goes on in another sequence, which then starts in the middle.
    splits: bool = False
    #: The rows are slices of one long text.
    is_running_text: bool = False

    @property
    def pending_length(self) -> int | None:
        """The length at which the rows are still to be cut, if any."""
        return None if self.is_done else self.max_length


def read_cutting(trainer: Any, split: str) -> Cutting:
    """Reads how a trainer has cut its rows, by the names that TRL's configs use."""
    args = getattr(trainer, "args", None)
    packs = getattr(args, "packing", False)
    if split != "train" and getattr(args, "eval_packing", None) is not None:
        packs = getattr(args, "eval_packing", False)
    strategy = getattr(args, "packing_strategy", "wrapped") if packs else None
    return Cutting(
        getattr(args, "max_length", None),
        is_done=True,
        keeps_end=not packs and getattr(args, "truncation_mode", "") == "keep_end",
        packs=bool(packs),
        splits=strategy in ("bfd_split", "bfd-requeue"),
        is_running_text=strategy == "wrapped",
    )


def are_slices(first: Sequence[Example], eos: int | None) -> bool:
    """Tells whether examples are slices of one long text, as `group_texts` makes them."""
    if len(first) < _LEAST_SLICES:
        return False
    have_one_length = len({len(example.ids) for example in first}) == 1
    are_bare = all(example.attention is None and not example.starts for example in first)
    # Rows that were only cut to one length all start alike.
    start_alike = len({tuple(example.ids[:1]) for example in first}) == 1
    has_inner_eos = any(eos in example.ids[1:-2] for example in first)
    return have_one_length and are_bare and not start_alike and has_inner_eos


def warn_of_dropped_rows(trainer: Any, dataset: Any) -> Iterator[str]:
    """Yields a warning if the trainer has dropped rows.

    TRL maps its dataset and then filters it, which leaves those rows in the table beneath. A
    user's own split leaves rows there too, but not ones that have nothing to train on.
    """
    args = getattr(trainer, "args", None)
    table = getattr(dataset, "data", None)
    skips_preparing = (getattr(args, "dataset_kwargs", None) or {}).get("skip_prepare_dataset")
    if hasattr(args, "max_length") and not skips_preparing and hasattr(table, "num_rows"):
        dropped = getattr(table, "num_rows", 0) - len(dataset)
        if dropped > 0 and "labels" in dataset.column_names:
            dropped = _count_untrained(table)
        if dropped > 0:
            yield (
                f"The trainer dropped {count(dropped, 'row')}, as TRL does when its max length "
                "leaves nothing to train on. Scan your own rows with that max length to find them."
            )


def _count_untrained(table: Any) -> int:
    """Counts the rows of an Arrow table whose labels are all ignored."""
    import pyarrow.compute as pc

    trained = 0
    for labels in table.column("labels").chunks:
        is_trained = pc.not_equal(pc.list_flatten(labels), IGNORED_LABEL)
        trained += len(pc.unique(pc.filter(pc.list_parent_indices(labels), is_trained)))
    return int(table.num_rows) - trained
