"""What the checks report."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from tokview.backends.snapshot import Snapshot
from tokview.checks.page import render_page
from tokview.core import static_html
from tokview.core.choices import Severity
from tokview.core.phrases import count
from tokview.core.report import Outline, Report
from tokview.edits.edit import Edit
from tokview.scan.dataset_report import DatasetReport
from tokview.vocab.overview import render_static_page

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("severity", "code", "message", "evidence", "fix")


@dataclass(frozen=True, repr=False)
class Finding(Report):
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
    #: Whether `tokview check --fix` applies its fix without being told its code.
    fixes_unasked: bool = True

    def _outline(self) -> Outline:
        fix = f" Fix: {self.fix}." if self.fix else ""
        return Outline(f"{self.severity} {self.code}: {self.message}{fix}")

    def to_dict(self) -> dict[str, Any]:
        """Gives the fields as plain data. A fix gives its label and its code."""
        plain = Report.to_dict(replace(self, fix=None))
        if self.fix:
            plain["fix"] = {"label": repr(self.fix), "code": self.fix.to_code()}
        return plain


class Findings(Report, list[Finding]):
    """A list that a notebook shows as a table."""

    def __init__(
        self,
        findings: Iterable[Finding] = (),
        snapshot: Snapshot | None = None,
        data: Sequence[DatasetReport] = (),
    ) -> None:
        super().__init__(findings)
        self._snapshot = snapshot
        self._data = data

    def to_html(self) -> str:
        """Writes one page with no script: the findings, the data's faulty rows and the summary."""
        title = f"tokview check: {self._outline().title}"
        summary = Markup(render_static_page(self._snapshot) if self._snapshot else "")
        return render_page(title, self._html(), summary, self._data)

    def to_dict(self) -> dict[str, Any]:
        """Gives the findings as plain data, under the key "findings"."""
        return {"findings": [finding.to_dict() for finding in self]}

    def to_pandas(self) -> "pd.DataFrame":
        """Gives a row for each finding: `severity`, `code`, `message`, `evidence` and `fix`."""
        import pandas as pd

        return pd.DataFrame(self._list_cells(), columns=_COLUMNS)

    def _list_cells(self) -> list[tuple[str, ...]]:
        return [
            (
                finding.severity,
                finding.code,
                finding.message,
                finding.evidence,
                str(finding.fix or ""),
            )
            for finding in self
        ]

    def _outline(self) -> Outline:
        title = count(len(self), "finding") if self else "The checks found nothing."
        return Outline(title, [repr(finding) for finding in self])

    def _html(self) -> Markup:
        return static_html.table(_COLUMNS, self._list_cells()) if self else super()._html()
