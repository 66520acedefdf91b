"""What `tokview check` and `tokview diff` do. Each returns whether it has failed."""

import json
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress

import tokview
from tokview import EditError, Finding, InputError, TokviewWarning, Workbench
from tokview.cli.output import say, say_findings
from tokview.core.choices import Runtime
from tokview.core.phrases import join_phrases, quote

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
    as_json: bool,
    trust_remote_code: bool,
) -> bool:
    """Prints the findings for a source. With `fix`, it first applies and saves their fixes."""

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
        if done := _apply_fixes(bench, fixable, runtime):
            done += _save_in_place(bench)
            say(*done, file=sys.stderr if as_json else None)
            bench = load()
        elif fixable:
            _note(f"Nothing was fixed for {join_phrases(fixable)}.")
    findings = bench.check(runtime=runtime, run=run)
    if as_json:
        print(json.dumps([finding.to_dict() for finding in findings], indent=2))
    else:
        marked = []
        if not obstacle and not fix:
            marked = [finding for finding in findings if _is_to_fix(finding, fixable)]
        say_findings(source, findings, marked, _describe_checked(bench))
    failing = ("error", "warning") if strict else ("error",)
    return any(
        finding.severity in failing or finding.code == "check-crashed" for finding in findings
    )


def diff(a: str, b: str, *, as_json: bool, trust_remote_code: bool) -> bool:
    """Prints what changes from `a` to `b`. Any difference counts as a failure."""
    first = Workbench(a, trust_remote_code=trust_remote_code, recover=False)
    second = Workbench(b, trust_remote_code=trust_remote_code, recover=False)
    changes = tokview.diff(first, second)
    if as_json:
        print(json.dumps(changes.to_dict(), indent=2))
    else:
        say(
            *changes.sentences(_MOST_CHANGES_IN_AN_AREA),
            *changes.overview(),
            "Only the tokenizers were compared.",
        )
    return bool(changes)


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
    bench: Workbench, chosen: Sequence[str] | None, runtime: Runtime | None
) -> list[str]:
    """Applies the chosen fixes, and gives a line for each that changed something.

    One fix may call for another, so it goes on until each finding has been tried.
    """
    tried: set[str] = set()
    done: list[str] = []
    findings = bench.check(runtime=runtime)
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
            findings = bench.check(runtime=runtime)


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
