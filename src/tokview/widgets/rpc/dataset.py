"""DatasetView. The browser drives a scan step by step, so cancelling is just not asking again."""

from bisect import bisect_right
from typing import TypedDict

from tokview.core.errors import InputError
from tokview.corpus.scan import FAULTS, SAMPLE_ROWS, Data, DatasetReport, Fault
from tokview.widgets.rpc.request import Peer, reads
from tokview.widgets.rpc.traces import TraceView, trace_view

_STEP_SECONDS = 0.25


class Split(TypedDict):
    name: str
    #: None for a stream.
    rows: int | None


class DatasetInfo(TypedDict):
    splits: list[Split]
    default: str


class DatasetRow(TypedDict):
    reading: str
    trace: TraceView


class FaultCount(TypedDict):
    fault: Fault
    label: str
    rows: int


class Scan(TypedDict):
    coverage: str
    scanned: int
    total: int | None
    finished: bool
    complete: bool
    #: Each length with its number of rows.
    lengths: list[tuple[int, int]]
    faults: list[FaultCount]


def _data(peer: Peer) -> Data:
    if peer.data is None:
        raise InputError("This widget has no dataset.")
    return peer.data


@reads
def dataset_info(peer: Peer) -> DatasetInfo:
    data = _data(peer)
    splits = [Split(name=name, rows=source.length) for name, source in data.splits.items()]
    return {"splits": splits, "default": data.default_split}


@reads
def dataset_row(peer: Peer, split: str, index: int, start: int) -> DatasetRow:
    source, reader = _data(peer).open(split)
    trace = peer.remember(
        "trace", (split, index), lambda: reader.trace(peer.snapshot, source.row(index))
    )
    return {"reading": str(reader), "trace": trace_view(trace, start)}


@reads
def dataset_scan(peer: Peer, split: str, full: bool, restart: bool) -> Scan:
    if restart or peer.report is None:
        sample = None if full else SAMPLE_ROWS
        peer.report = DatasetReport(peer.snapshot, *_data(peer).open(split), sample)
    report = peer.report
    report.advance(_STEP_SECONDS)
    return {
        "coverage": report.coverage,
        "scanned": report.scanned,
        "total": report.total,
        "finished": report.finished,
        "complete": report.is_complete,
        "lengths": sorted(report.lengths.items()),
        "faults": [FaultCount(fault=f, label=FAULTS[f], rows=n) for f, n in report.counts.items()],
    }


@reads
def dataset_next(peer: Peer, fault: Fault, after: int) -> int | None:
    """The next row with that fault, starting over at the end."""
    rows = peer.report.rows[fault] if peer.report else []
    return rows[bisect_right(rows, after) % len(rows)] if rows else None
