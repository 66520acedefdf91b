"""The result of a search, read a page at a time. The index is built only when it is needed."""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.phrases import count, quote
from tokview.vocab.query import Query
from tokview.vocab.rows import Row, row

if TYPE_CHECKING:
    import pandas as pd


class Matches:
    """The tokens that `Workbench.search` found, in order. `len` counts them.

    With no filter they are all ids, so one that has no token is a row of the kind "hole".
    """

    def __init__(self, snapshot: Snapshot, query: Query) -> None:
        self._snapshot, self._query = snapshot, query

    def __len__(self) -> int:
        return self._slice(0, 0)[0]

    def ids(self, start: int = 0, stop: int | None = None) -> list[int]:
        """The ids from position `start` up to `stop`."""
        return list(self._slice(start, stop)[1])

    def rows(self, start: int = 0, stop: int | None = None) -> list[Row]:
        """The matches from `start` to `stop`, with `id`, `token`, `text`, `data` and `kind`."""
        return [row(self._snapshot.state, id_) for id_ in self.ids(start, stop)]

    def _slice(self, start: int, stop: int | None) -> tuple[int, Sequence[int]]:
        if not (isinstance(start, Integral) and isinstance(stop, Integral | None)):
            raise InputError(f"start and stop are whole numbers; got {quote((start, stop))}.")
        state, query = self._snapshot.state, self._query
        if query.sort == "id" and not query.filters:
            ids = range(state.span) if self._snapshot.can("encode") else list(state.added)
            return len(ids), (ids[::-1] if query.descending else ids)[start:stop]
        index = self._index()
        positions = index.select(query)
        return len(positions), index.numbers("ids", positions[start:stop]).tolist()

    def _index(self) -> Any:
        from tokview.vocab.search import Index

        return Index.of(self._snapshot)

    def scores(self, start: int = 0, stop: int | None = None) -> list[float | None]:
        """The Unigram scores of the matches from `start` to `stop`. None where there is none."""
        from tokview.vocab.search import scores_of

        scores = scores_of(self._snapshot.state, self.ids(start, stop)).tolist()
        return [None if math.isnan(score) else score for score in scores]

    def highlights(self, texts: list[str]) -> list[list[tuple[int, int]]]:
        """Where the query matches in each of `texts`, as ranges of code points."""
        if not self._query.text:
            return [[] for _ in texts]
        from tokview.vocab.search import highlights

        return highlights(texts, self._query)

    def length_counts(self) -> list[int]:
        """How many have 0, 1, 2 … 16 or more bytes, without the filter on length."""
        return list(self._index().length_counts(self._query))

    def script_counts(self) -> dict[str, int]:
        """How many are in each script, without the filter on script."""
        return dict(self._index().script_counts(self._query))

    def to_pandas(self) -> "pd.DataFrame":
        """The DataFrame that `Workbench.vocab` gives."""
        from tokview.vocab.frame import vocab_frame

        return vocab_frame(self._snapshot, self._query)

    def to_csv(self) -> str:
        """The text of a CSV file in which a spreadsheet takes no token for a formula."""
        from tokview.vocab.frame import vocab_csv

        return vocab_csv(self._snapshot, self._query)

    def __repr__(self) -> str:
        return f"Matches: {count(len(self), 'token')}"
