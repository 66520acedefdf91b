"""The result of a search, read a page at a time. The index is built only when it is needed."""

import math
from numbers import Integral
from typing import TYPE_CHECKING, Any

from tokview.backends.snapshot import Snapshot
from tokview.core.choices import Field
from tokview.core.errors import InputError
from tokview.core.phrases import count, quote
from tokview.vocab.query import Query
from tokview.vocab.token_info import Row, RowWithoutId, row

if TYPE_CHECKING:
    import pandas as pd


class Matches:
    """The tokens that `Workbench.search` found, in order. `len` counts them.

    With no filter they are all ids, so one that has no token is a row of the kind "hole".
    """

    def __init__(self, snapshot: Snapshot, query: Query) -> None:
        self._snapshot, self._query = snapshot, query

    def __len__(self) -> int:
        return len(self._positions())

    def ids(self, start: int = 0, stop: int | None = None) -> list[int]:
        """The ids from position `start` up to `stop`. A token that has none is left out."""
        if self._is_every_id():
            return list(self._positions(start, stop))
        return [id_ for id_ in self._numbers(start, stop) if id_ >= 0]

    def rows(self, start: int = 0, stop: int | None = None) -> list[Row | RowWithoutId]:
        """The matches from `start` to `stop`, with `id`, `token`, `text`, `data` and `kind`."""
        state = self._snapshot.state
        if self._snapshot.can("encode"):
            return [row(state, id_) for id_ in self.ids(start, stop)]
        tokens = self._index().strings("token", self._positions(start, stop)).to_pylist()
        both = zip(self._numbers(start, stop), tokens, strict=True)
        return [row(state, id_) if id_ >= 0 else RowWithoutId(token) for id_, token in both]

    def _is_every_id(self) -> bool:
        return self._query.sort == "id" and not self._query.filters and self._snapshot.can("encode")

    def _positions(self, start: int = 0, stop: int | None = None) -> Any:
        if not (isinstance(start, Integral) and isinstance(stop, Integral | None)):
            raise InputError(f"start and stop are whole numbers; got {quote((start, stop))}.")
        if self._is_every_id():
            ids = range(self._snapshot.state.span)
            return (ids[::-1] if self._query.descending else ids)[start:stop]
        return self._index().select(self._query)[start:stop]

    def _numbers(self, start: int, stop: int | None) -> list[int]:
        return list(self._index().numbers("ids", self._positions(start, stop)).tolist())

    def _index(self) -> Any:
        from tokview.vocab.search import Index

        return Index.of(self._snapshot)

    def scores(self, start: int = 0, stop: int | None = None) -> list[float | None]:
        """The Unigram scores of the matches from `start` to `stop`. None where there is none."""
        from tokview.vocab.search import scores_of

        scores = scores_of(self._snapshot.state, self.ids(start, stop)).tolist()
        return [None if math.isnan(score) else score for score in scores]

    def counts(self, start: int = 0, stop: int | None = None) -> list[int] | None:
        """How often the corpus uses the matches from `start` to `stop`. None without a corpus."""
        counts = self._query.counts
        return list(counts.by_id[self.ids(start, stop)].tolist()) if counts else None

    def highlights(self, texts: list[str], field: Field = "text") -> list[list[tuple[int, int]]]:
        """Where the query matches in each of `texts`, which are of that `field`, in code points."""
        for target in self._index().targets(self._query) if self._query.text else ():
            if (target == "text") == (field == "text"):
                from tokview.vocab.text_match import highlights

                return highlights(texts, self._query, target)
        return [[] for _ in texts]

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
