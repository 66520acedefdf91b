"""Search results as a DataFrame or a CSV file."""

import csv
import io

import numpy as np
import pandas as pd

from tokview.backends.snapshot import Snapshot
from tokview.vocab.arrow_columns import KINDS, NO_ID
from tokview.vocab.query import Query
from tokview.vocab.search import Index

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
