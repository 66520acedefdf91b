"""The Checks and Changes tabs, and the Save form that they lead up to."""

from typing import TypedDict

from tokview import Finding, SavePlan, SaveReport, Step
from tokview.core.choices import Runtime, Severity
from tokview.widgets.rpc.request import Request, read_typed_path, reads, writes, writes_in_job

_MOST_LINKS = 6
_LONGEST_PREVIEW = 2_000


class Fix(TypedDict):
    label: str
    code: str


class CheckFinding(TypedDict):
    """A `Finding`, cut short: its ids and its fix may name every added token."""

    code: str
    severity: Severity
    message: str
    evidence: str
    ids: list[int]
    sample: str | None
    fix: Fix | None


def _describe_fix(finding: Finding) -> Fix | None:
    if finding.fix is None:
        return None
    return {"label": repr(finding.fix), "code": finding.fix.to_code()[:_LONGEST_PREVIEW]}


def _run_checks(request: Request, runtime: Runtime | None) -> list[Finding]:
    return request.remember("findings", runtime, lambda: request.bench.check(runtime=runtime))


@reads
def findings(request: Request, runtime: Runtime | None = None) -> list[CheckFinding]:
    """Lists what the checks find."""
    return describe_findings(_run_checks(request, runtime))


def describe_findings(found: list[Finding]) -> list[CheckFinding]:
    """Converts findings for the browser."""
    return [
        {
            "code": finding.code,
            "severity": finding.severity,
            "message": finding.message,
            "evidence": finding.evidence,
            "ids": list(dict.fromkeys(finding.ids))[:_MOST_LINKS],
            "sample": finding.sample,
            "fix": _describe_fix(finding),
        }
        for finding in found
    ]


@writes
def fix(request: Request, code: str, runtime: Runtime | None = None, force: bool = False) -> None:
    """Applies the fixes of the findings with a code."""
    for finding in _run_checks(request, runtime):
        if finding.code == code:
            request.bench.fix(finding, force=force)


class HistoryView(TypedDict):
    done: list[Step]
    undone: list[Step]
    differences: list[str]
    code: str


@reads
def history(request: Request) -> HistoryView:
    """Gives all that the Changes tab shows."""
    bench = request.bench
    done = list(bench.history)
    return {
        "done": done,
        "undone": list(bench.undone),
        "differences": bench.changes().sentences() if done else [],
        "code": bench.to_code(standalone=True),
    }


class Destination(TypedDict):
    plan: SavePlan
    exists: bool
    #: It is the folder that the tokenizer was loaded from.
    is_origin: bool


@reads
def origin(request: Request) -> str | None:
    """Gives the folder that the Save form starts with."""
    folder = request.bench.origin
    return None if folder is None else str(folder)


@reads
def destination(request: Request, path: str, with_model: bool = False) -> Destination:
    """Tells what a save would do in a folder."""
    plan = request.bench.preview_save(read_typed_path(path), with_model=with_model)
    origin = request.bench.origin
    is_origin = origin is not None and origin.resolve() == plan.path.resolve()
    return {"plan": plan, "exists": plan.path.exists(), "is_origin": is_origin}


@writes_in_job
def save(
    request: Request, path: str, generic_class: bool = False, with_model: bool = False
) -> SaveReport:
    """Saves the tokenizer. Stop is safe, since the last report comes before any file moves."""
    return request.bench.save(
        read_typed_path(path),
        generic_class=generic_class,
        with_model=with_model,
        progress=request.progress,
    )
