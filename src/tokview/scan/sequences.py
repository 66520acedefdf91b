"""One sequence as a trainer has it, and how rows are cut to a length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, NamedTuple, Protocol

from tokview.core.choices import Fault
from tokview.core.phrases import count
from tokview.data.rows import Record
from tokview.encoding.trace import Trace

#: Each fault with the sentences that explain it.
Found = dict[Fault, list[str]]


@dataclass(slots=True)
class Example:
    ids: list[int]
    #: None where nothing says which tokens the loss sees.
    trained: list[int] | None
    #: 0 for padding. None where there is none.
    attention: list[int] | None = None
    #: Where the second and later sequences of a packed row start.
    starts: Sequence[int] = ()
    #: The faults that show in the row, and no longer in its ids.
    found: Found = field(default_factory=dict)
    remarks: Sequence[str] = ()

    @property
    def length(self) -> int:
        """Padding aside."""
        return len(self.ids) - (self.attention.count(0) if self.attention else 0)

    @property
    def trained_padding(self) -> int:
        """How many tokens of padding the loss sees."""
        if not (self.attention and self.trained):
            return 0
        return sum(self.trained) - sum(compress(self.trained, self.attention))


class Reader(Protocol):
    #: How the rows are read, in a few words and then in sentences.
    reading: str
    remarks: list[str]
    #: The names of a row's sequences, if it has more than one.
    parts: tuple[str, ...]
    #: The columns that it reads.
    wanted: set[str]

    def examples(self, records: Sequence[Record]) -> list[list[Example]]:
        """For each row, one a part. All or nothing: the caller finds a bad row by halving."""

    def trace(self, record: Record, part: int, example: Example) -> Trace:
        """The tokens of one part, whose `example` is known already."""


_LEAST_SLICES = 3
RUNNING_TEXT = "The rows are slices of one long text, so they may start and end anywhere."


class Cutting(NamedTuple):
    max_length: int | None
    #: The rows have been cut already.
    is_done: bool = False
    keeps_end: bool = False
    packs: bool = False
    is_running_text: bool = False


def cutting_of(trainer: Any, split: str) -> Cutting:
    """By the names that TRL's configs use."""
    args = getattr(trainer, "args", None)
    packs = getattr(args, "packing", False)
    if split != "train" and getattr(args, "eval_packing", None) is not None:
        packs = getattr(args, "eval_packing", False)
    return Cutting(
        getattr(args, "max_length", None),
        is_done=True,
        keeps_end=not packs and getattr(args, "truncation_mode", "") == "keep_end",
        packs=bool(packs),
        is_running_text=bool(packs) and getattr(args, "packing_strategy", "wrapped") != "bfd",
    )


def are_slices(first: Sequence[Example], eos: int | None) -> bool:
    """As `group_texts` makes them. Rows that were only cut to one length all start alike."""
    return (
        len(first) >= _LEAST_SLICES
        and len({len(example.ids) for example in first}) == 1
        and all(example.attention is None and not example.starts for example in first)
        and len({tuple(example.ids[:1]) for example in first}) > 1
        and any(eos in example.ids[1:-2] for example in first)
    )


def dropped_rows(trainer: Any, dataset: Any) -> Iterator[str]:
    """TRL maps its dataset and then filters it, which leaves those rows in the table beneath."""
    args, table = getattr(trainer, "args", None), getattr(dataset, "data", None)
    skips = (getattr(args, "dataset_kwargs", None) or {}).get("skip_prepare_dataset")
    if hasattr(args, "max_length") and not skips and hasattr(table, "num_rows"):
        dropped = getattr(table, "num_rows", 0) - len(dataset)
        if dropped > 0:
            yield (
                f"The trainer dropped {count(dropped, 'row')}, as TRL does when its max length "
                "leaves nothing to train on. Scan your own rows with that max length to find them."
            )
