"""What `tokview check` and `tokview diff` do. Each returns whether it has failed."""

import json
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import tokview
from tokview import DatasetReport, EditError, Finding, InputError, TokviewWarning, Workbench
from tokview.cli.output import say, say_findings
from tokview.core.choices import Runtime
from tokview.core.phrases import join_phrases, quote

Output = Literal["text", "json", "html"]
_MOST_CHANGES_IN_AN_AREA = 20


def check(
    source: str,
    model: str | None,
    *,
    runtime: Runtime | None,
    run: bool,
    pattern: str | None,
    strict: bool,
    fix: bool,
    fixable: Sequence[str] | None,
    ignore: Sequence[str] | None,
    data: Sequence[str] | None,
    output: Output,
    trust_remote_code: bool,
    **scan_options: Any,
) -> bool:
    """Prints the findings for a source. With `fix`, it first applies and saves their fixes."""
    ignored = [code for codes in ignore or () for code in _split_list(codes)]
    given = [name for name, value in scan_options.items() if value is not None]
    if given and not data:
        raise InputError(f"--{given[0].replace('_', '-')} is for --data, and there is none.")
    if scan_options["columns"] is not None:
        scan_options["columns"] = _split_list(scan_options["columns"])

    def scan(**limits: Any) -> list[DatasetReport] | None:
        return [bench.scan(Path(path), **scan_options, **limits) for path in data] if data else None

    def load() -> Workbench:
        bench = Workbench(
            source, model, trust_remote_code=trust_remote_code, pattern=pattern, recover=fix
        )
        if model is None and not os.path.exists(os.path.expanduser(source)):
            with suppress(InputError):  # A repository may hold only a tokenizer.
                bench = Workbench(bench, model=source)
        return bench

    bench = load()
    obstacle = _find_fixing_obstacle(bench, source)
    if fix:
        if obstacle:
            raise InputError(obstacle)
        scan(seconds=0)  # Data that cannot be opened is refused before anything is written.
        if done := _apply_fixes(bench, fixable, runtime, ignored):
            done += _save_in_place(bench)
            say(*done, file=None if output == "text" else sys.stderr)
            bench = load()
        elif fixable:
            _note(f"Nothing was fixed for {join_phrases(fixable)}.")
    bench.check(ignore=ignored, quick=True)  # A misspelt code is refused before a long scan.
    findings = bench.check(runtime=runtime, run=run, ignore=ignored, data=scan())
    if output == "json":
        print(json.dumps([finding.to_dict() for finding in findings], indent=2))
    elif output == "html":
        # With references for all but ASCII, the page is right whatever the console's encoding.
        print(findings.to_html().encode("ascii", "xmlcharrefreplace").decode(), end="")
    else:
        marked = []
        if not obstacle and not fix:
            marked = [finding for finding in findings if _is_to_fix(finding, fixable)]
        checked = _describe_checked(bench)
        say_findings(source, findings, marked, f"{checked}, with the data" if data else checked)
    failing = ("error", "warning") if strict else ("error",)
    return any(
        finding.severity in failing or finding.code == "check-crashed" for finding in findings
    )


def diff(a: str, b: str, *, output: Output, trust_remote_code: bool) -> bool:
    """Prints what changes from `a` to `b`. Any difference counts as a failure."""
    first = Workbench(a, trust_remote_code=trust_remote_code, recover=False)
    second = Workbench(b, trust_remote_code=trust_remote_code, recover=False)
    changes = tokview.diff(first, second)
    if output == "json":
        print(json.dumps(changes.to_dict(), indent=2))
    else:
        say(
            *changes.sentences(_MOST_CHANGES_IN_AN_AREA),
            *changes.overview(),
            "Only the tokenizers were compared.",
        )
    return bool(changes)


def _split_list(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]


def _describe_checked(bench: Workbench) -> str:
    model = bench.summary().model
    if model is None:
        return "the tokenizer alone"
    if model.has_weights:
        return f"the tokenizer and its {model.name}"
    return "the tokenizer and the model's configs, which have no weights beside them"


def _is_to_fix(finding: Finding, chosen: Sequence[str] | None) -> bool:
    is_chosen = finding.code in chosen if chosen else finding.fixes_unasked
    return finding.fix is not None and is_chosen


def _find_fixing_obstacle(bench: Workbench, source: str) -> str | None:
    """Says why `--fix` cannot write this source, if it cannot."""
    if reason := bench.summary().read_only:
        return f"--fix cannot change {quote(source)}. {reason}"
    if bench.origin is None:
        return f"--fix writes in place, and {quote(source)} is not a folder of your own."
    if bench.checkpoint not in (None, bench.origin.resolve()):
        return "--fix writes one folder, so it needs the model's files to be in SOURCE."
    return None


def _apply_fixes(
    bench: Workbench, chosen: Sequence[str] | None, runtime: Runtime | None, ignored: list[str]
) -> list[str]:
    """Applies the chosen fixes, and gives a line for each that changed something.

    One fix may call for another, so it goes on until each finding has been tried.
    """

    def find() -> list[Finding]:
        findings = bench.check(runtime=runtime, ignore=ignored)
        if not chosen:
            return findings
        # A chosen finding may be folded into its cause, until that is ignored.
        causes = [one.code for one in findings if one.fix and one.code not in chosen]
        return bench.check(runtime=runtime, ignore=[*ignored, *causes])

    tried: set[str] = set()
    done: list[str] = []
    findings = find()
    while True:
        untried = (finding for finding in findings if finding.code not in tried)
        finding = next((finding for finding in untried if _is_to_fix(finding, chosen)), None)
        if finding is None:
            return done
        tried.add(finding.code)
        steps = len(bench.history)
        try:
            bench.fix(finding)
        except EditError as error:
            _note(f"{finding.code} was not fixed. {error.reason}")
            continue
        if len(bench.history) > steps:
            done.append(f"Fixed {finding.code}: {bench.history[-1].description}")
            findings = find()


def _save_in_place(bench: Workbench) -> list[str]:
    """Saves to the folder that was opened, and gives lines that say what was written."""
    assert bench.origin is not None
    report = bench.save(bench.origin)
    for note in report.notes:
        if note not in report.remarks:  # Those ask nothing of the user.
            _note(note)
    moved = [f"Moved {name} aside to {kept}." for name, kept in report.set_aside.items()]
    return [f"Wrote and verified {', '.join(report.written)}.", *moved]


def _note(text: str) -> None:
    warnings.warn(text, TokviewWarning, stacklevel=2)
