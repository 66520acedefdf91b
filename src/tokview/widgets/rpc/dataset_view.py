"""DatasetView: how the rows are read, the row on show, and the scan."""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypedDict

from tokview import DatasetReport, InputError, LayoutError, Trace
from tokview.core.choices import FAULTS, LAYOUTS, DataLayout, Fault
from tokview.core.errors import EncodingError
from tokview.widgets.rpc.jobs import Job, Stopped
from tokview.widgets.rpc.request import Request, reads
from tokview.widgets.rpc.trace_view import TraceView, to_trace_view

#: A scan holds the dataset for so long, and then gives a request for a row its turn.
_STEP_SECONDS = 0.1
_TURN_SECONDS = 0.001
_SAMPLE_ROWS = 1_000
_LISTED_ROWS = 12


class ScanOptions(TypedDict):
    """Those of `Workbench.scan`."""

    split: str | None
    encoding: str | None
    layout: DataLayout | None
    columns: list[str] | None
    max_length: int | None
    assistant_only_loss: bool


class DatasetSplit(TypedDict):
    name: str
    #: None for a stream.
    rows: int | None


class LayoutChoice(TypedDict):
    name: DataLayout
    label: str
    slots: list[str]
    optional: list[str]


class DatasetInfo(TypedDict):
    #: As they were asked for, and with what the data tells filled in.
    options: ScanOptions
    #: Why the rows cannot be read so; "" if they can.
    problem: str
    is_file: bool
    splits: list[DatasetSplit]
    #: How the rows are read, in words.
    description: str
    remarks: list[str]
    parts: list[str]
    is_chat: bool
    #: None of either for a trainer's batches.
    layouts: list[LayoutChoice]
    usable_columns: list[str]
    trainers_length: int | None


class FaultCount(TypedDict):
    fault: Fault
    label: str
    rows: int
    #: The numbers of the first such rows.
    first: list[int]


class Scan(TypedDict):
    """The figures of a `DatasetReport` at one moment, without its long lists of rows."""

    coverage: str
    complete: bool
    #: Each length with its number of rows.
    lengths: list[tuple[int, int]]
    faults: list[FaultCount]
    notes: list[str]
    #: What stopped it; the figures before that still hold.
    error: str


def _open_report(request: Request, purpose: str, options: ScanOptions, full: bool) -> DatasetReport:
    """Gives the report that was last used with these options, or one with nothing scanned."""
    scan = request.widget.scan
    if scan is None:
        raise InputError("This widget has no dataset.")
    sample = None if full else _SAMPLE_ROWS
    return request.remember(
        purpose, (options, full), lambda: scan(**options, sample=sample, seconds=0)
    )


@reads
def dataset_info(request: Request, options: ScanOptions | None) -> DatasetInfo:
    """Tells how the rows are read. No options mean the last ones, which so outlast a reload."""
    with request.widget.dataset_lock:
        info = _describe_dataset(request, _to_options(options or request.widget.scan_options))
    request.widget.scan_options = dict(info["options"])
    return info


def _to_options(asked: Mapping[str, Any]) -> ScanOptions:
    """Converts the arguments of `DatasetView`, in which one column may stand without a list."""
    columns = asked["columns"]
    if isinstance(columns, list | tuple):
        columns = list(columns)
    elif columns is not None:
        columns = [columns]
    return ScanOptions(
        split=asked["split"],
        encoding=asked.get("encoding"),
        layout=asked["layout"],
        columns=columns,
        max_length=asked["max_length"],
        assistant_only_loss=asked["assistant_only_loss"],
    )


def _describe_dataset(request: Request, options: ScanOptions) -> DatasetInfo:
    layouts = [
        LayoutChoice(name=name, label=label, slots=list(slots), optional=list(optional))
        for name, (label, slots, optional) in LAYOUTS.items()
    ]
    try:
        report = _open_report(request, "rows", options, full=True)
    except (LayoutError, EncodingError) as error:
        is_decoded = isinstance(error, LayoutError)
        return {
            "options": options,
            "problem": error.reason,
            "is_file": not is_decoded or options["encoding"] is not None,
            "splits": [],
            "description": "",
            "remarks": [],
            "parts": [],
            "is_chat": False,
            "layouts": layouts if is_decoded else [],
            "usable_columns": getattr(error, "columns", []),
            "trainers_length": None,
        }
    options = options.copy()
    options["split"] = report.split
    options["layout"] = report.layout
    options["columns"] = report.columns or None
    return {
        "options": options,
        "problem": "",
        "is_file": report.name is not None,
        "splits": [DatasetSplit(name=name, rows=rows) for name, rows in report.splits.items()],
        "description": report.reading,
        "remarks": report.remarks,
        "parts": report.parts,
        "is_chat": report.is_chat,
        "layouts": layouts if report.layout else [],
        "usable_columns": report.usable_columns,
        "trainers_length": None if report.layout else report.max_length,
    }


@reads
def dataset_row(
    request: Request, options: ScanOptions, index: int, part: str | None, start: int
) -> TraceView:
    """Gives a window of one row's tokens."""
    return to_trace_view(trace_row(request, options, index, part), start)


@reads
def dataset_values(request: Request, options: ScanOptions, index: int) -> list[tuple[str, str]]:
    """Gives a row's columns with their raw values, for one that cannot be read."""
    with request.widget.dataset_lock:
        return list(_open_report(request, "rows", options, full=True).values(index).items())


def trace_row(request: Request, options: ScanOptions, index: int, part: str | None) -> Trace:
    """Traces a row, or gives its recent trace."""
    with request.widget.dataset_lock:
        report = _open_report(request, "rows", options, full=True)
        return request.remember("trace", (options, index, part), lambda: report.row(index, part))


@reads
def dataset_scan(request: Request, options: ScanOptions, full: bool) -> Job[Scan]:
    """Scans a sample or all rows, going on where the same scan was stopped."""
    lock = request.widget.dataset_lock
    with lock:
        report = _open_report(request, "scan", options, full)
    request.widget.report = report

    def scan(job: Job[Scan]) -> Scan:
        with suppress(Stopped):
            while not report.finished:
                job.report("Scanning", report.scanned, report.total)  # It may rest, so not locked.
                with lock:
                    if job.should_rest:  # A cell has started meanwhile.
                        continue
                    try:
                        report.advance(_STEP_SECONDS)
                    except InputError as error:
                        return _take_figures(report, error.reason)
                    job.partial = _take_figures(report)
                time.sleep(_TURN_SECONDS)
        with lock:
            return _take_figures(report)

    # The report keeps the figures, so each request may have a new job, and each display its own.
    return request.widget.jobs.read(f"scan {request.display}", object(), scan)


def _take_figures(report: DatasetReport, error: str = "") -> Scan:
    faults = [
        FaultCount(
            fault=fault, label=FAULTS[fault], rows=rows, first=report.rows[fault][:_LISTED_ROWS]
        )
        for fault, rows in report.counts.items()
    ]
    return {
        "coverage": report.coverage,
        "complete": report.is_complete,
        "lengths": sorted(report.lengths.items()),
        "faults": faults,
        "notes": [note for note in report.notes if note not in report.remarks],
        "error": error.encode(errors="backslashreplace").decode(),
    }


@reads
def dataset_next(
    request: Request, options: ScanOptions, full: bool, fault: Fault, after: int
) -> int | None:
    """Finds the next scanned row with a fault."""
    with request.widget.dataset_lock:
        return _open_report(request, "scan", options, full).next_row(fault, after)
