"""What the command line prints. It imports little, because `--help` loads it too."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, TextIO

from tokview.core.phrases import count, join_phrases, printable

if TYPE_CHECKING:
    from tokview import Finding


def say(*lines: str, file: TextIO | None = None) -> None:
    """Prints lines so that a token or a file name cannot move the cursor, or start a new line."""
    for line in lines:
        print(printable(line), file=file)


def say_findings(
    source: str, findings: Sequence["Finding"], fixable: Sequence["Finding"], checked: str
) -> None:
    """Prints each finding, marks the `fixable` ones, and counts those of each severity."""
    for finding in findings:
        is_fixable = finding in fixable
        mark = "[*] " if is_fixable else ""
        say(f"{source}: {finding.severity} {finding.code} {mark}{finding.message}")
        if finding.evidence:
            say(f"  | {finding.evidence}")
        if is_fixable:
            say(f"  = fix: {finding.fix}")

    counts = Counter(finding.severity for finding in findings if finding.severity != "info")
    if counts:
        tally = join_phrases(count(number, severity) for severity, number in counts.items())
        say(f"Found {tally} in {checked}.")
    else:
        say(f"All checks passed for {checked}.")
    if fixable:
        say(f"[*] {len(fixable)} fixable with the `--fix` option.")
