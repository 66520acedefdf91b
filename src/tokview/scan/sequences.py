"""One sequence as a trainer has it, and what makes such sequences from rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Protocol

from tokview.core.choices import Fault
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
