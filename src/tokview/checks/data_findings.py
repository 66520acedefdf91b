"""The faults of a scan as findings, so that they count beside those of the checks."""

from collections.abc import Iterator

from tokview.checks.finding import Finding
from tokview.core.choices import FAULTS, Fault
from tokview.core.phrases import choose_form, count, join_phrases
from tokview.scan.dataset_report import DatasetReport

#: The code of what a scan warns of, such as a column that is not read.
DATA_NOTE = "data-note"
DATA_CODES = (*FAULTS, DATA_NOTE)


def list_data_findings(report: DatasetReport) -> Iterator[Finding]:
    """Gives a warning for each fault that some row has, under the fault's own name."""
    name = report.name or "the data"
    for fault, number in report.counts.items():
        if number:
            rows = report.rows[fault]
            which = f"{choose_form(rows, 'row', 'rows')} {join_phrases(map(str, rows), number)}"
            message = (
                f"{number:,} of {count(report.scanned, 'row')} in {name} "
                f"{choose_form(rows, 'has', 'have')} the fault '{FAULTS[fault]}': {which}."
            )
            yield Finding(fault, "warning", message, evidence=_explain(report, fault))
    notes = [note for note in report.notes if note not in report.remarks]
    if not report.is_complete:
        notes.append(f"Not all of {name} was read. {report.coverage}.")
    if notes:
        yield Finding(DATA_NOTE, "info", " ".join(notes))


def _explain(report: DatasetReport, fault: Fault) -> str:
    if fault == "unreadable":
        return report.first_error
    return f"Row {report.rows[fault][0]}: {report.first_notes[fault]}"
