"""What becomes of each embedding row of a model, as plain data.

Syncing and pruning only produce a `RowMap`. `model/live/patching.py` applies it.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

#: Names the input embeddings in `RowMap.given`, whatever the model calls them.
INPUT_EMBEDDINGS = "input embeddings"


class Mix(NamedTuple):
    """A row that is a mean of old rows."""

    #: The old rows. With none, it is the mean of all.
    pieces: Sequence[int] = ()
    #: A share for each piece, in place of equal ones. The rest of 1 goes to the mean of all rows.
    shares: Sequence[float] = ()
    #: The user asked for just this, so it stays even if another row is the same.
    is_chosen: bool = False


@dataclass(frozen=True)
class RowMap:
    """The rows of every tensor that has one for each token, by their new ids.

    A row that is not named keeps its values, and a new one starts at the mean of all rows.
    Where a row is named twice, `copied` wins over `mixed`, and `given` over both.
    """

    size: int
    mixed: Mapping[int, Mix] = field(default_factory=dict)
    #: The old row that each takes. A tensor that lacks that row, as a short head may, mixes.
    copied: Mapping[int, int] = field(default_factory=dict)
    #: Values, as lists or tensors, by the name of a tensor such as "lm_head.weight" and by id.
    given: Mapping[str, Mapping[int, Any]] = field(default_factory=dict)

    @property
    def ids(self) -> list[int]:
        """The rows that it sets in any tensor, in order."""
        return self.list_ids(self.given)

    def list_ids(self, names: Iterable[str]) -> list[int]:
        """Lists the rows that it sets in the tensor with these names, in order."""
        given = (self.given.get(name, ()) for name in names)
        return sorted(set(self.mixed).union(self.copied, *given))
