"""The result of a search, read a page at a time.

The first page needs no index, so pyarrow and pandas are imported only by the calls that use them.
"""

import math
from numbers import Integral
from typing import TYPE_CHECKING, Any

from tokview.backends.snapshot import Snapshot
from tokview.core.choices import Field
from tokview.core.errors import InputError
from tokview.core.phrases import count, quote
from tokview.vocab.query import Query
from tokview.vocab.token_info import TokenInfo, TokenWithoutId, describe_token

if TYPE_CHECKING:
    import pandas as pd


class Matches:
    """The tokens that `Workbench.search` found, in order. `len` counts them.

    With no filter they are all ids, so one that has no token is listed with the kind "hole".
    """

    def __init__(self, snapshot: Snapshot, query: Query) -> None:
        self._snapshot = snapshot
        self._query = query

    def __len__(self) -> int:
        return len(self._find_positions())

    def ids(self, start: int = 0, stop: int | None = None) -> list[int]:
        """Gives the ids from position `start` up to `stop`. A token that has none is left out."""
        if self._is_every_id():
            return list(self._find_positions(start, stop))
        return [id_ for id_ in self._take_ids(start, stop) if id_ >= 0]

    def rows(self, start: int = 0, stop: int | None = None) -> list[TokenInfo | TokenWithoutId]:
        """Gives matches `start` to `stop`, each with `id`, `token`, `text`, `data` and `kind`."""
        state = self._snapshot.state
        if self._snapshot.can("encode"):
            return [describe_token(state, id_) for id_ in self.ids(start, stop)]
        # A lone config may name tokens without ids. The index gives those a negative one.
        tokens = (
            self._load_index().take_strings("token", self._find_positions(start, stop)).to_pylist()
        )
        both = zip(self._take_ids(start, stop), tokens, strict=True)
        return [
            describe_token(state, id_) if id_ >= 0 else TokenWithoutId(token) for id_, token in both
        ]

    def _is_every_id(self) -> bool:
        """Tells whether the matches are just all ids in order, which needs no index."""
        return (
            self._query.sort == "id" and not self._query.has_filter and self._snapshot.can("encode")
        )

    def _find_positions(self, start: int = 0, stop: int | None = None) -> Any:
        if not (isinstance(start, Integral) and isinstance(stop, Integral | None)):
            raise InputError(f"start and stop are whole numbers; got {quote((start, stop))}.")
        if self._is_every_id():
            ids = range(self._snapshot.state.span)
            if self._query.descending:
                ids = ids[::-1]
            return ids[start:stop]
        return self._load_index().select(self._query)[start:stop]

    def _take_ids(self, start: int, stop: int | None) -> list[int]:
        return list(
            self._load_index().take_numbers("ids", self._find_positions(start, stop)).tolist()
        )

    def _load_index(self) -> Any:
        from tokview.vocab.search import Index

        return Index.of(self._snapshot)

    def scores(self, start: int = 0, stop: int | None = None) -> list[float | None]:
        """Gives the Unigram scores of matches `start` to `stop`. None where there is none."""
        from tokview.vocab.search import get_scores

        scores = get_scores(self._snapshot.state, self.ids(start, stop)).tolist()
        return [None if math.isnan(score) else score for score in scores]

    def counts(self, start: int = 0, stop: int | None = None) -> list[int] | None:
        """Tells how often the corpus uses matches `start` to `stop`. None without a corpus."""
        counts = self._query.counts
        return list(counts.by_id[self.ids(start, stop)].tolist()) if counts else None

    def highlights(self, texts: list[str], field: Field = "text") -> list[list[tuple[int, int]]]:
        """Finds where the query matches in each of `texts`, of that `field`, in code points."""
        if self._query.text:
            from tokview.vocab.text_match import find_highlights

            for searched in self._load_index().choose_targets(self._query):
                shown_in = "text" if searched == "text" else "token"
                if shown_in == field:
                    return find_highlights(texts, self._query, searched)
        return [[] for _ in texts]

    def length_counts(self) -> list[int]:
        """Counts the matches of 0, 1, 2 … 16 or more bytes, without the filter on length."""
        return list(self._load_index().count_lengths(self._query))

    def script_counts(self) -> dict[str, int]:
        """Counts the matches in each script, without the filter on script."""
        return dict(self._load_index().count_scripts(self._query))

    def to_pandas(self) -> "pd.DataFrame":
        """Gives the same DataFrame as `Workbench.vocab`."""
        from tokview.vocab.frame import build_frame

        return build_frame(self._snapshot, self._query)

    def to_csv(self) -> str:
        """Gives the text of a CSV file in which a spreadsheet takes no token for a formula."""
        from tokview.vocab.frame import write_csv

        return write_csv(self._snapshot, self._query)

    def __repr__(self) -> str:
        return f"Matches: {count(len(self), 'token')}"
