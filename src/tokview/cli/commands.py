"""What `tokview check` and `tokview diff` do. Each returns whether it has failed."""

import json
import os
import sys
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, TextIO

import tokview
from tokview import EditError, Finding, InputError, TokviewWarning, Workbench
from tokview.core.choices import Runtime
from tokview.core.phrases import count, joined, printable, quote

_MOST_CHANGES_IN_AN_AREA = 20
#: A fine-tune has learned the pipeline that it loaded, so the file's may well be the wrong one.
_ONLY_IF_CHOSEN = ("pipeline-differs-from-file",)


def check(
    source: str,
    model: str | None,
    *,
    runtime: Runtime | None,
    pattern: str | None,
    strict: bool,
    fix: bool,
    fixable: Sequence[str] | None,
    as_json: bool,
    trust_remote_code: bool,
) -> bool:
    def load() -> Workbench:
        bench = Workbench(
            source, model, trust_remote_code=trust_remote_code, pattern=pattern, recover=fix
        )
        if model is None and not os.path.exists(os.path.expanduser(source)):
            with suppress(InputError):  # A repository may hold only a tokenizer.
                Workbench(bench, source)
        return bench

    bench = load()
    obstacle = _fixing_obstacle(bench, source)
    if fix and obstacle:
        raise InputError(obstacle)
    if fix and (done := _fix_in_place(bench, fixable, runtime)):
        say(*done, file=sys.stderr if as_json else None)
        bench = load()
    elif fix and fixable:
        _note(f"Nothing was fixed for {joined(fixable)}.")
    findings = bench.check(runtime=runtime)
    if as_json:
        print(json.dumps([finding.to_dict() for finding in findings], indent=2))
    else:
        marked = [] if obstacle or fix else [f for f in findings if _is_to_fix(f, fixable)]
        for finding in findings:
            say(*finding_lines(source, finding, finding in marked))
        say(tally(findings, _what_was_checked(bench)))
        if marked:
            say(f"[*] {len(marked)} fixable with the `--fix` option.")
    failing = ("error", "warning") if strict else ("error",)
    return any(f.severity in failing or f.code == "check-crashed" for f in findings)


def _what_was_checked(bench: Workbench) -> str:
    if (model := bench.summary().model) is None:
        return "the tokenizer alone"
    if model.has_weights:
        return f"the tokenizer and its {model.name}"
    return "the tokenizer and the model's configs, which have no weights beside them"


def _is_to_fix(finding: Finding, chosen: Sequence[str] | None) -> bool:
    is_chosen = finding.code in chosen if chosen else finding.code not in _ONLY_IF_CHOSEN
    return finding.fix is not None and is_chosen


def _fixing_obstacle(bench: Workbench, source: str) -> str | None:
    if reason := bench.summary().read_only:
        return f"--fix cannot change {quote(source)}. {reason}"
    if bench.origin is None:
        return f"--fix writes in place, and {quote(source)} is not a folder of your own."
    if bench.checkpoint not in (None, bench.origin.resolve()):
        return "--fix writes one folder, so it needs the model's files to be in SOURCE."
    return None


def _fix_in_place(
    bench: Workbench, chosen: Sequence[str] | None, runtime: Runtime | None
) -> list[str]:
    """One fix may call for another, so it goes on until each finding has been tried."""
    tried: set[str] = set()
    done, findings = [], bench.check(runtime=runtime)
    while finding := next(
        (f for f in findings if _is_to_fix(f, chosen) and f.code not in tried), None
    ):
        tried.add(finding.code)
        steps = len(bench.history)
        try:
            bench.fix(finding)
        except EditError as error:
            _note(f"{finding.code} was not fixed. {error.reason}")
            continue
        if len(bench.history) > steps:
            done.append(f"Fixed {finding.code}: {bench.history[-1].description}")
            findings = bench.check(runtime=runtime)
    if not done:
        return []
    assert bench.origin is not None
    report = bench.save(bench.origin)
    for note in report.notes:
        if note not in report.remarks:
            _note(note)
    moved = [f"Moved {name} aside to {kept}." for name, kept in report.set_aside.items()]
    return [*done, f"Wrote and verified {', '.join(report.written)}.", *moved]


def _note(text: str) -> None:
    warnings.warn(text, TokviewWarning, stacklevel=2)


def diff(a: str, b: str, *, as_json: bool, trust_remote_code: bool) -> bool:
    sides = (Workbench(one, trust_remote_code=trust_remote_code, recover=False) for one in (a, b))
    changes = tokview.diff(*sides)
    if as_json:
        print(json.dumps(changes.to_dict(), indent=2))
    else:
        say(
            *changes.sentences(_MOST_CHANGES_IN_AN_AREA),
            *changes.overview(),
            "Only the tokenizers were compared.",
        )
    return bool(changes)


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
