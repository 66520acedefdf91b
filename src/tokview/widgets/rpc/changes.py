"""The Changes tab and TokenizerDiff."""

import difflib
from typing import TypedDict

from tokview.compare.changes import Area, Change, Diff
from tokview.vocab.summary import display_name
from tokview.widgets.rpc.request import Peer, reads
from tokview.widgets.rpc.vocabulary import PAGE_ROWS
from tokview.workbench import diff, session_of

_LONGEST_VALUE = 4_000
_LONG_AREA = 20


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
def history(peer: Peer) -> HistoryView:
    record = peer.session.history
    steps = [(step, False) for step in record.done] + [(s, True) for s in record.undone[::-1]]
    return {
        "steps": [
            {"description": step.description, "outside": step.edit is None, "undone": undone}
            for step, undone in steps
        ],
        "differences": peer.bench.changes().sentences() if record.done else [],
        "code": peer.bench.to_code(),
        "saved_apart": ["model"] * any(step.model_change for step in record.done)
        + ["processor"] * any(step.processor_change for step in record.done),
    }


def _diff(peer: Peer) -> Diff:
    other = session_of(peer.others[0])
    other.look(glance=True)
    return peer.remember("diff", other.history.revision, lambda: diff(peer.bench, peer.others[0]))


@reads
def diff_summary(peer: Peer) -> DiffSummary:
    counts = list(_diff(peer).counts().items())
    snapshots = (peer.snapshot, session_of(peer.others[0]).history.current)
    return {"names": list(map(display_name, snapshots)), "counts": counts}


@reads
def diff_page(peer: Peer, area: Area | None, start: int) -> DiffPage:
    found = _diff(peer)
    changes = peer.remember(
        "diff rows", (found, area), lambda: found[area] if area else _short_areas_first(found)
    )
    return {"total": len(changes), "rows": list(map(_row, changes[start : start + PAGE_ROWS]))}


def _short_areas_first(found: Diff) -> list[Change]:
    """Hundreds of added tokens would otherwise bury a changed role or template."""
    long = {name for name, number in found.counts().items() if number > _LONG_AREA}
    return sorted(found, key=lambda change: change.area in long)


def _row(change: Change) -> DiffRow:
    def shown(value: object) -> str | None:
        return None if value is None else str(value)[:_LONGEST_VALUE]

    lines = []
    if change.area == "templates":
        old, new = ((text or "").split("\n") for text in change[2:])
        lines = list(difflib.unified_diff(old, new, n=1, lineterm=""))[2:400]
    return {
        "area": change.area,
        "subject": shown(change.subject) or "",
        "before": shown(change.before),
        "after": shown(change.after),
        "lines": lines,
    }
