"""The Checks tab."""

from typing import TypedDict

from tokview.checks.rule import Severity
from tokview.edits.base import Edit
from tokview.widgets.rpc.request import Peer, reads, writes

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


def _fix(edit: Edit) -> Fix:
    return {"label": repr(edit), "code": edit.to_code()[:_LONGEST_PREVIEW]}


@reads
def findings(peer: Peer) -> list[CheckFinding]:
    return [
        {
            "code": found.code,
            "severity": found.severity,
            "message": found.message,
            "evidence": found.evidence,
            "ids": list(dict.fromkeys(found.ids))[:_MOST_LINKS],
            "sample": found.sample,
            "fix": _fix(found.fix) if found.fix else None,
        }
        for found in peer.remember("findings", None, peer.bench.check)
    ]


@writes
def fix(peer: Peer, code: str, force: bool = False) -> None:
    for found in peer.remember("findings", None, peer.bench.check):
        if found.code == code:
            peer.bench.fix(found, force=force)
