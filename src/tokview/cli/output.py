"""What the command line prints."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, TextIO

from tokview.core.phrases import count, joined, printable

if TYPE_CHECKING:
    from tokview import Finding


def say(*lines: str, file: TextIO | None = None) -> None:
    """A token or a file name cannot move the cursor, or start a line of its own."""
    for line in lines:
        print(printable(line), file=file)


def finding_lines(source: str, finding: "Finding", is_fixable: bool) -> Iterator[str]:
    mark = "[*] " if is_fixable else ""
    yield f"{source}: {finding.severity} {finding.code} {mark}{finding.message}"
    if finding.evidence:
        yield f"  | {finding.evidence}"
    if is_fixable:
        yield f"  = fix: {finding.fix}"


def tally(findings: Sequence["Finding"], checked: str) -> str:
    counts = Counter(finding.severity for finding in findings if finding.severity != "info")
    if not counts:
        return f"All checks passed for {checked}."
    return f"Found {joined(count(n, severity) for severity, n in counts.items())} in {checked}."
