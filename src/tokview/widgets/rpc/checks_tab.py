"""The Checks tab."""

from typing import TypedDict

from tokview import Finding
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
