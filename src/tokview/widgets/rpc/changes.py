"""The Changes tab and TokenizerDiff."""

from typing import TypedDict

from tokview import Change, Diff, diff
from tokview.core.choices import Area
from tokview.widgets.rpc.request import Request, reads
from tokview.widgets.rpc.vocabulary import PAGE_ROWS

_LONGEST_VALUE = 4_000
_LONG_AREA = 20
_MOST_TEMPLATE_LINES = 400


class HistoryStep(TypedDict):
    description: str
    outside: bool
    undone: bool


class HistoryView(TypedDict):
    steps: list[HistoryStep]
    differences: list[str]
    code: str
    #: What a save of the tokenizer does not write.
    saved_apart: list[str]


class DiffRow(TypedDict):
    area: Area
    subject: str
    before: str | None
    after: str | None
    #: For a template, the lines that differ.
    lines: list[str]


class DiffPage(TypedDict):
    total: int
    rows: list[DiffRow]


class DiffSummary(TypedDict):
    names: list[str]
    counts: list[tuple[Area, int]]


@reads
def history(request: Request) -> HistoryView:
    bench = request.bench
    done = bench.history
    steps = [(step, False) for step in done] + [(step, True) for step in bench.undone]
    changed = {part for step in done for part in step.changed}
    return {
        "steps": [
            {"description": step.description, "outside": step.outside, "undone": undone}
            for step, undone in steps
        ],
        "differences": bench.changes().sentences() if done else [],
        "code": bench.to_code(),
        "saved_apart": [part for part in ("model", "processor") if part in changed],
    }


def _diff(request: Request) -> Diff:
    other = request.widget.others[0]
    return request.remember("diff", other.revision, lambda: diff(request.bench, other))


@reads
def diff_summary(request: Request) -> DiffSummary:
    counts = list(_diff(request).counts().items())
    both = (request.bench, request.widget.others[0])
    return {"names": [bench.summary().name for bench in both], "counts": counts}


@reads
def diff_page(request: Request, area: Area | None, start: int) -> DiffPage:
    found = _diff(request)
    changes = request.remember(
        "diff rows", (found, area), lambda: found[area] if area else _short_areas_first(found)
    )
    page = changes[start : start + PAGE_ROWS]
    return {"total": len(changes), "rows": [_row(found, change) for change in page]}


def _short_areas_first(found: Diff) -> list[Change]:
    """Hundreds of added tokens would otherwise bury a changed role or template."""
    long = {name for name, number in found.counts().items() if number > _LONG_AREA}
    return sorted(found, key=lambda change: change.area in long)


def _row(found: Diff, change: Change) -> DiffRow:
    def shown(value: object) -> str | None:
        return None if value is None else str(value)[:_LONGEST_VALUE]

    lines = []
    if change.area == "templates":
        hunks = found.template_diff(change.subject).split("\n")[2:]  # Below the two file names.
        lines = hunks[:_MOST_TEMPLATE_LINES]
    return {
        "area": change.area,
        "subject": shown(change.subject) or "",
        "before": shown(change.before),
        "after": shown(change.after),
        "lines": lines,
    }
