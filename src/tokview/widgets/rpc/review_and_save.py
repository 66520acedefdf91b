"""The Checks and Changes tabs, and the Save form that they lead up to."""

from typing import TypedDict

from tokview import Finding, SaveReport
from tokview.core.choices import Runtime, Severity
from tokview.widgets.rpc.request import Request, reads, writes

_MOST_LINKS = 6
_LONGEST_PREVIEW = 2_000


class Fix(TypedDict):
    label: str
    code: str


class CheckFinding(TypedDict):
    code: str
    severity: Severity
    message: str
    evidence: str
    ids: list[int]
    sample: str | None
    fix: Fix | None


def _fix(found: Finding) -> Fix | None:
    if found.fix is None:
        return None
    return {"label": repr(found.fix), "code": found.fix.to_code()[:_LONGEST_PREVIEW]}


def _checked(request: Request, runtime: Runtime | None) -> list[Finding]:
    return request.remember("findings", runtime, lambda: request.bench.check(runtime=runtime))


@reads
def findings(request: Request, runtime: Runtime | None = None) -> list[CheckFinding]:
    return [
        {
            "code": found.code,
            "severity": found.severity,
            "message": found.message,
            "evidence": found.evidence,
            "ids": list(dict.fromkeys(found.ids))[:_MOST_LINKS],
            "sample": found.sample,
            "fix": _fix(found),
        }
        for found in _checked(request, runtime)
    ]


@writes
def fix(request: Request, code: str, runtime: Runtime | None = None, force: bool = False) -> None:
    for found in _checked(request, runtime):
        if found.code == code:
            request.bench.fix(found, force=force)


class HistoryStep(TypedDict):
    description: str
    outside: bool
    undone: bool


class HistoryView(TypedDict):
    steps: list[HistoryStep]
    differences: list[str]
    code: str


@reads
def history(request: Request) -> HistoryView:
    bench = request.bench
    done = bench.history
    steps = [(step, False) for step in done] + [(step, True) for step in bench.undone]
    return {
        "steps": [
            {"description": step.description, "outside": step.outside, "undone": undone}
            for step, undone in steps
        ],
        "differences": bench.changes().sentences() if done else [],
        "code": bench.to_code(),
    }


class Destination(TypedDict):
    folder: str
    exists: bool
    replaces: list[str]
    set_aside: list[tuple[str, str]]
    other_tokenizer: str | None
    other_model: str | None


class Saved(TypedDict):
    folder: str
    written: list[str]
    set_aside: list[tuple[str, str]]
    notes: list[str]
    remarks: list[str]
    with_model: bool
    model_unsaved: bool


class OwnSave(Saved):
    #: That of the workbench afterwards. The result holds until it grows.
    revision: int


@reads
def origin(request: Request) -> str | None:
    folder = request.bench.origin
    return None if folder is None else str(folder)


@reads
def destination(request: Request, path: str, with_model: bool = False) -> Destination:
    plan = request.bench.preview_save(path, with_model=with_model)
    return {
        "folder": str(plan.path),
        "exists": plan.path.exists(),
        "replaces": plan.replaced,
        "set_aside": list(plan.set_aside.items()),
        "other_tokenizer": plan.other_tokenizer,
        "other_model": plan.other_model,
    }


@writes
def save(
    request: Request, path: str, generic_class: bool = False, with_model: bool = False
) -> OwnSave:
    report = request.bench.save(
        path, generic_class=generic_class, with_model=with_model, progress=request.progress
    )
    return {**saved_from(report), "revision": request.bench.revision}


def saved_from(report: SaveReport) -> Saved:
    return {
        "folder": str(report.path),
        "written": report.written,
        "set_aside": list(report.set_aside.items()),
        "notes": [note for note in report.notes if note not in report.remarks],
        "remarks": report.remarks,
        "with_model": report.with_model,
        "model_unsaved": report.model_unsaved,
    }
