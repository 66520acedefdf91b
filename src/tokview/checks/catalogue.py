"""Finds the rules and runs them."""

import importlib
import logging
import pkgutil
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, get_args

from tokview.backends.library_errors import hide_panics, is_failure
from tokview.checks import rules
from tokview.checks.data_findings import DATA_CODES
from tokview.checks.finding import Finding
from tokview.checks.fixes import vet_fix
from tokview.checks.rule import Rule, Subject
from tokview.core.choices import Runtime, Severity
from tokview.core.errors import InputError, TokviewError
from tokview.core.phrases import join_phrases, quote, suggest_closest

_OF_OTHER_IDS = (
    "embedding-much-larger",
    "embedding-too-small",
    "model-ids-differ",
    "stop-id-wrong",
    "untrained-rows",
)
#: Errors that have no fix to try, each with the findings that it explains.
_ROOT_CAUSES = {
    "vocabulary-missing": (*_OF_OTHER_IDS, "cannot-encode", "text-garbled", "vocabulary-differs"),
    "vocabulary-differs": _OF_OTHER_IDS,
}


@dataclass(frozen=True, eq=False)
class _Result:
    """A finding with its rule, and with what the checks would look at after its fix."""

    rule: Rule
    finding: Finding
    after_fix: Subject | None = None


@cache
def load_rules() -> list[Rule]:
    """Imports every rule, and gives them with the worst first."""
    names = (f"{rules.__name__}.{module.name}" for module in pkgutil.iter_modules(rules.__path__))
    found: list[Rule] = [importlib.import_module(name).RULE for name in names]
    return sorted(found, key=lambda rule: (get_args(Severity).index(rule.severity), rule.code))


def check_codes(codes: Any) -> set[str]:
    """Reads the codes to ignore, and refuses one that no finding can have."""
    known = [*(rule.code for rule in load_rules()), *DATA_CODES]
    listed = [codes] if isinstance(codes, str) or not isinstance(codes, Iterable) else list(codes)
    for code in listed:
        if code not in known:
            raise InputError(
                f"No check has the code {quote(code)}.{suggest_closest(str(code), known)}"
            )
    return set(listed)


def run_checks(
    subject: Subject,
    only: str | None = None,
    runtime: Runtime | None = None,
    ignored: Collection[str] = (),
) -> list[Finding]:
    """Runs the rules that apply, or `only` the one of that code. One cause gives one finding."""
    wanted = [rule for rule in _select_rules(subject) if only in (None, rule.code)]
    if not only:
        wanted = [rule for rule in wanted if rule.runtime in (None, runtime)]
    with hide_panics():  # cannot-encode reports them.
        results = [_run(rule, subject) for rule in wanted if rule.code not in ignored]
        # Of two findings with one cause, that of the runtime stays, since it was asked for.
        found = sorted(filter(None, results), key=lambda result: result.rule.runtime is None)
        return _fold_effects(sorted(found, key=lambda result: rank(result.finding)))


def run_quick_checks(subject: Subject, ignored: Collection[str]) -> list[Finding]:
    """Runs the rules that take no time to speak of, and tries no fix."""
    subject = replace(subject, wants_fixes=False)
    quick = [rule for rule in _select_rules(subject) if not (rule.is_slow or rule.runtime)]
    with hide_panics():
        results = [_run(rule, subject, with_fix=False) for rule in quick]
    findings = [replace(result.finding, fix=None) for result in results if result]
    return [finding for finding in findings if finding.code not in ignored]


def rank(finding: Finding) -> tuple[int, int]:
    """Puts the worst first. A wrong vocabulary leads, since it causes most of the others."""
    leading = [*_ROOT_CAUSES, finding.code]
    return get_args(Severity).index(finding.severity), leading.index(finding.code)


def _fold_effects(results: list[_Result]) -> list[Finding]:
    """Leaves out each finding that only follows from a worse one, which then mentions it."""
    findings = []
    while results:
        cause, *results = results
        effects = [result for result in results if _follows_from(cause, result)]
        results = [result for result in results if result not in effects]
        finding = cause.finding
        if effects:
            also = f"It also causes {join_phrases(effect.finding.code for effect in effects)}"
            finding = replace(finding, evidence=". ".join(filter(None, [finding.evidence, also])))
        findings.append(finding)
    return findings


def _follows_from(cause: _Result, effect: _Result) -> bool:
    """Tells whether a finding is about the same tokens as the cause, and goes with its fix."""
    if cause.finding.code in _ROOT_CAUSES and cause.finding.severity == "error":
        return effect.finding.code in _ROOT_CAUSES[cause.finding.code]
    is_fixed_alike = cause.finding.fixes_unasked or not effect.finding.fixes_unasked
    ids = set(effect.finding.ids)
    if cause.after_fix is None or not (ids and ids <= set(cause.finding.ids) and is_fixed_alike):
        return False
    return effect.rule.needs != "run" and not _run(effect.rule, cause.after_fix, with_fix=False)


def _select_rules(subject: Subject) -> list[Rule]:
    """Selects the rules whose needs the subject meets, and that apply to its model's task."""
    can_encode = subject.snapshot.can("encode")
    is_met = {
        "config": True,
        "vocabulary": can_encode,
        "model": can_encode and subject.model_facts is not None,
        "weights": can_encode and subject.model is not None,
        "run": can_encode and subject.running is not None,
    }
    runnable = [rule for rule in load_rules() if is_met[rule.needs]]
    return [rule for rule in runnable if subject.may_generate or not rule.is_for_generation]


def _find_error_codes(subject: Subject) -> list[str]:
    """Finds the codes of the subject's errors. It keeps them, since each fix asks again."""
    if subject.errors is None:
        codes = []
        for rule in _select_rules(subject):
            if rule.severity != "error" or rule.runtime is not None or rule.needs == "run":
                continue
            result = _run(rule, subject, with_fix=False)
            if result and result.finding.severity == "error":
                codes.append(result.finding.code)
        subject.errors = codes
    return subject.errors


def _run(rule: Rule, subject: Subject, *, with_fix: bool = True) -> _Result | None:
    """Runs one rule. A crash becomes a finding, so that the other rules still run."""
    try:
        if problem := rule.detect(subject):
            problem = replace(problem, severity=problem.severity or rule.severity)
            if with_fix:
                problem = vet_fix(subject, problem, _find_error_codes)
    except BaseException as error:
        if not is_failure(error):
            raise
        if isinstance(error, InputError) and subject.encoding_failure:
            return None  # cannot-encode reports the cause.
        if not isinstance(error, TokviewError):  # That is no bug, and its message says all.
            logging.getLogger("tokview").exception("The check %s crashed", rule.code)
        message = f"The check {rule.code} crashed, so it says nothing about this tokenizer."
        evidence = f"{type(error).__name__}: {error}"
        return _Result(rule, Finding("check-crashed", "warning", message, evidence=evidence))
    if problem is None:
        return None
    finding = Finding(
        rule.code,
        problem.severity or rule.severity,
        problem.message,
        problem.fix,
        problem.evidence,
        tuple(id_ for id_ in problem.ids if id_ is not None),
        problem.sample,
        rule.fixes_unasked and problem.fixes_unasked,
    )
    return _Result(rule, finding, problem.after_fix)
