"""DatasetView. The browser drives a scan step by step, so cancelling is just not asking again."""

from collections.abc import Mapping
from typing import Any, TypedDict

from tokview import DatasetReport, InputError, LayoutError
from tokview.core.choices import FAULTS, LAYOUTS, DataLayout, Fault
from tokview.core.errors import EncodingError
from tokview.widgets.rpc.request import Request, reads
from tokview.widgets.rpc.trace_view import TraceView, trace_view

_STEP_SECONDS = 0.25
_SAMPLE_ROWS = 1_000


class ScanOptions(TypedDict):
    """Those of `Workbench.scan`."""

    split: str | None
    encoding: str | None
    layout: DataLayout | None
    columns: list[str] | None
    max_length: int | None
    assistant_only_loss: bool


class Split(TypedDict):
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
    splits: list[Split]
    reading: str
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


class Scan(TypedDict):
    coverage: str
    scanned: int
    total: int | None
    finished: bool
    complete: bool
    #: Each length with its number of rows.
    lengths: list[tuple[int, int]]
    faults: list[FaultCount]
    notes: list[str]
    #: What stopped it; the figures before that still hold.
    error: str


def _report(request: Request, purpose: str, options: ScanOptions, full: bool) -> DatasetReport:
    scan = request.widget.scan
    if scan is None:
        raise InputError("This widget has no dataset.")
    sample = None if full else _SAMPLE_ROWS
    return request.remember(
        purpose, (options, full), lambda: scan(**options, sample=sample, seconds=0)
    )


@reads
def dataset_info(request: Request, options: ScanOptions | None) -> DatasetInfo:
    """Without options it takes the last ones, so that they outlast a reload of the page."""
    info = _info(request, options or request.widget.scan_options)
    request.widget.scan_options = dict(info["options"])
    return info


def _info(request: Request, asked: Mapping[str, Any]) -> DatasetInfo:
    named = asked["columns"]
    columns = named if named is None or isinstance(named, list | tuple) else [named]
    options = ScanOptions(
        split=asked["split"],
        encoding=asked.get("encoding"),
        layout=asked["layout"],
        columns=None if columns is None else list(columns),
        max_length=asked["max_length"],
        assistant_only_loss=asked["assistant_only_loss"],
    )
    layouts = [
        LayoutChoice(name=name, label=label, slots=list(slots), optional=list(optional))
        for name, (label, slots, optional) in LAYOUTS.items()
    ]
    try:
        report = _report(request, "rows", options, full=True)
    except (LayoutError, EncodingError) as error:
        is_text = isinstance(error, LayoutError)
        return {
            "options": options,
            "problem": error.reason,
            "is_file": not is_text or options["encoding"] is not None,
            "splits": [],
            "reading": "",
            "remarks": [],
            "parts": [],
            "is_chat": False,
            "layouts": layouts if is_text else [],
            "usable_columns": getattr(error, "columns", []),
            "trainers_length": None,
        }
    options = options.copy()
    options["split"], options["layout"] = report.split, report.layout
    options["columns"] = report.columns or None
    return {
        "options": options,
        "problem": "",
        "is_file": report.name is not None,
        "splits": [Split(name=name, rows=rows) for name, rows in report.splits.items()],
        "reading": report.reading,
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
    report = _report(request, "rows", options, full=True)
    trace = request.remember("trace", (options, index, part), lambda: report.row(index, part))
    return trace_view(trace, start)


@reads
def dataset_scan(request: Request, options: ScanOptions, full: bool) -> Scan:
    """Goes on where the same scan stopped."""
    report = request.widget.report = _report(request, "scan", options, full)
    stopped_by = ""
    try:
        report.advance(_STEP_SECONDS)
    except InputError as error:
        stopped_by = error.reason
    return {
        "coverage": report.coverage,
        "scanned": report.scanned,
        "total": report.total,
        "finished": report.finished,
        "complete": report.is_complete,
        "lengths": sorted(report.lengths.items()),
        "faults": [FaultCount(fault=f, label=FAULTS[f], rows=n) for f, n in report.counts.items()],
        "notes": [note for note in report.notes if note not in report.remarks],
        "error": stopped_by.encode(errors="backslashreplace").decode(),
    }


@reads
def dataset_next(
    request: Request, options: ScanOptions, full: bool, fault: Fault, after: int
) -> int | None:
    return _report(request, "scan", options, full).next_row(fault, after)
