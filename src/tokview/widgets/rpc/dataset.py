"""DatasetView. The browser drives a scan step by step, so cancelling is just not asking again."""

from bisect import bisect_right
from typing import TypedDict

from tokview import DatasetReport, InputError
from tokview.core.choices import FAULTS, Fault
from tokview.widgets.rpc.request import Request, reads
from tokview.widgets.rpc.traces import TraceView, trace_view

_STEP_SECONDS = 0.25
_SAMPLE_ROWS = 1_000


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


def _unscanned(request: Request, split: str, sample: int | None = None) -> DatasetReport:
    if request.widget.scan is None:
        raise InputError("This widget has no dataset.")
    return request.widget.scan(split=split, sample=sample, seconds=0)


@reads
def dataset_info(request: Request) -> DatasetInfo:
    split = request.widget.default_split
    report = request.remember("rows", split, lambda: _unscanned(request, split))
    splits = [Split(name=name, rows=rows) for name, rows in report.splits.items()]
    return {"splits": splits, "default": report.split}


@reads
def dataset_row(request: Request, split: str, index: int, start: int) -> DatasetRow:
    report = request.remember("rows", split, lambda: _unscanned(request, split))
    trace = request.remember("trace", (split, index), lambda: report.row(index))
    return {"reading": report.reading, "trace": trace_view(trace, start)}


@reads
def dataset_scan(request: Request, split: str, full: bool, restart: bool) -> Scan:
    if restart or request.widget.report is None:
        request.widget.report = _unscanned(request, split, None if full else _SAMPLE_ROWS)
    report = request.widget.report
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
def dataset_next(request: Request, fault: Fault, after: int) -> int | None:
    """The next row with that fault, starting over at the end."""
    rows = request.widget.report.rows[fault] if request.widget.report else []
    return rows[bisect_right(rows, after) % len(rows)] if rows else None
