"""A search as a DataFrame or a CSV file. It is imported on first use, since pandas loads slowly."""

import csv
import io

import numpy as np
import pandas as pd

from tokview.backends.snapshot import Snapshot
from tokview.vocab.arrow_columns import KINDS, NO_ID
from tokview.vocab.query import Query
from tokview.vocab.search import Index

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def build_frame(snapshot: Snapshot, query: Query) -> pd.DataFrame:
    """Builds a DataFrame of the tokens that the query finds, in its order."""
    index = Index.of(snapshot)
    roles = snapshot.state.roles_by_id
    positions = index.select(query)
    ids = index.take_numbers("ids", positions).astype(np.int64)
    data = {
        "id": ids,
        "token": index.take_strings("token", positions).to_pandas(),
        "text": index.take_strings("text", positions).to_pandas(),
        "kind": np.array(KINDS, object)[index.take_numbers("kind", positions)],
        "roles": np.fromiter((roles.get(id_, ()) for id_ in ids.tolist()), object, len(ids)),
        "length": index.take_numbers("length", positions).astype(np.int64),
    }
    if snapshot.state.base.kind == "Unigram":
        data["score"] = index.take_scores(positions)
    if query.counts:
        data["count"] = query.counts.by_id[ids]
    frame = pd.DataFrame(data, copy=False)
    if NO_ID in ids:
        frame["id"] = frame["id"].astype("Int64").mask(ids == NO_ID)
        frame["roles"] = [snapshot.state.roles_of(text) for text in frame["token"]]
    return frame


def write_csv(snapshot: Snapshot, query: Query) -> str:
    """Writes the same as the text of a CSV file that is safe to open in a spreadsheet."""
    frame = build_frame(snapshot, query)
    for name in ("token", "text"):
        frame[name] = [_escape_cell(cell) for cell in frame[name]]
    frame["roles"] = [" ".join(roles) for roles in frame["roles"]]
    frame["id"] = frame["id"].astype(object).where(frame["id"].notna(), "")
    out = io.StringIO()
    out.write("\ufeff")  # Without the mark, Excel reads UTF-8 as a local code page.
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(frame.columns)
    writer.writerows(frame.itertuples(index=False))
    return out.getvalue()


def _escape_cell(cell: str) -> str:
    """Puts ' before a cell that a spreadsheet would run as a formula.

    A cell that starts with ' gets one too, so that a reader can always take one off.
    """
    if cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("'", "\t", "\r")):
        cell = "'" + cell
    # Python 3.10's csv module cannot write a NUL, and spreadsheets drop it.
    return cell.replace("\0", "\\x00")
