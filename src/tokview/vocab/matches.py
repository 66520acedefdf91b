"""The result of a search, read a page at a time. The index is built only when it is needed."""

import csv
import io
import math
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tokview.backends.snapshot import Snapshot
from tokview.core.choices import Field
from tokview.core.errors import InputError
from tokview.core.phrases import count, quote
from tokview.vocab.arrow_columns import KINDS, NO_ID
from tokview.vocab.query import Query
from tokview.vocab.search import Index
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
        from tokview.vocab.matches import vocab_frame

        return vocab_frame(self._snapshot, self._query)

    def to_csv(self) -> str:
        """The text of a CSV file in which a spreadsheet takes no token for a formula."""
        from tokview.vocab.matches import vocab_csv

        return vocab_csv(self._snapshot, self._query)

    def __repr__(self) -> str:
        return f"Matches: {count(len(self), 'token')}"


_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def vocab_frame(snapshot: Snapshot, query: Query) -> pd.DataFrame:
    index, roles = Index.of(snapshot), snapshot.state.roles_by_id
    positions = index.select(query)
    ids = index.numbers("ids", positions).astype(np.int64)
    data = {
        "id": ids,
        "token": index.strings("token", positions).to_pandas(),
        "text": index.strings("text", positions).to_pandas(),
        "kind": np.array(KINDS, object)[index.numbers("kind", positions)],
        "roles": np.fromiter((roles.get(id_, ()) for id_ in ids.tolist()), object, len(ids)),
        "length": index.numbers("length", positions).astype(np.int64),
    }
    if snapshot.state.base.kind == "Unigram":
        data["score"] = index.scores(positions)
    if query.counts:
        data["count"] = query.counts.by_id[ids]
    frame = pd.DataFrame(data, copy=False)
    if NO_ID in ids:
        frame["id"] = frame["id"].astype("Int64").mask(ids == NO_ID)
        frame["roles"] = [snapshot.state.roles_of(text) for text in frame["token"]]
    return frame


def vocab_csv(snapshot: Snapshot, query: Query) -> str:
    frame = vocab_frame(snapshot, query)
    for name in ("token", "text"):
        frame[name] = [_as_text(cell) for cell in frame[name]]
    frame["roles"] = [" ".join(roles) for roles in frame["roles"]]
    frame["id"] = frame["id"].astype(object).where(frame["id"].notna(), "")
    out = io.StringIO()
    out.write("\ufeff")  # Without the mark, Excel reads UTF-8 as a local code page.
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(frame.columns)
    writer.writerows(frame.itertuples(index=False))
    return out.getvalue()


def _as_text(cell: str) -> str:
    """A spreadsheet would run it as a formula. Cells that start with ' get one too, to undo it."""
    risky = cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("'", "\t", "\r"))
    # Python 3.10's csv module cannot write a NUL, and spreadsheets drop it.
    return ("'" + cell if risky else cell).replace("\0", "\\x00")
