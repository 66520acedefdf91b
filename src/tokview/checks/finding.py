"""What the checks report."""

from dataclasses import dataclass, replace
from typing import Any

from tokview.core import static_html
from tokview.core.choices import Severity
from tokview.core.phrases import printable
from tokview.core.report import json_ready
from tokview.edits.edit import Edit


@dataclass(frozen=True, repr=False)
class Finding:
    """One problem that `Workbench.check` found. `Workbench.fix` applies its fix."""

    code: str
    severity: Severity
    #: Names the tokens and says what will go wrong.
    message: str
    #: None where no fix is right in every case.
    fix: Edit | None = None
    evidence: str = ""
    #: Every token that it applies to.
    ids: tuple[int, ...] = ()
    #: A text that shows the problem in the playground.
    sample: str | None = None

    def __repr__(self) -> str:
        fix = f" Fix: {self.fix}." if self.fix else ""
        return printable(f"{self.severity} {self.code}: {self.message}{fix}")

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain data, ready for `json.dumps`. A fix gives its label and its code."""
        plain: dict[str, Any] = json_ready(replace(self, fix=None))
        if self.fix:
            plain["fix"] = {"label": repr(self.fix), "code": self.fix.to_code()}
        return plain


class Findings(list[Finding]):
    """A list that a notebook shows as a table."""

    def _repr_html_(self) -> str:
        if not self:
            return str(static_html.lines("The checks found nothing."))
        rows = ((f.severity, f.code, f.message, f.evidence, f.fix or "") for f in self)
        return str(static_html.table(("severity", "code", "message", "evidence", "fix"), rows))
