"""Finds the rules and runs them."""

import importlib
import logging
import pkgutil
from dataclasses import replace
from functools import cache
from typing import get_args

from tokview.backends.library_errors import hide_panics, is_failure
from tokview.checks import rules
from tokview.checks.finding import Finding, Findings
from tokview.checks.fixes import vet_fix
from tokview.checks.rule import Rule, Subject
from tokview.core.choices import Runtime, Severity
from tokview.core.errors import InputError, TokviewError


@cache
def load_rules() -> list[Rule]:
    """Imports every rule, and gives them with the worst first."""
    names = (f"{rules.__name__}.{module.name}" for module in pkgutil.iter_modules(rules.__path__))
    found: list[Rule] = [importlib.import_module(name).RULE for name in names]
    return sorted(found, key=lambda rule: (get_args(Severity).index(rule.severity), rule.code))


def run_checks(
    subject: Subject, only: str | None = None, runtime: Runtime | None = None
) -> Findings:
    """Runs the rules that apply, or `only` the one of that code. The worst findings come first."""
    wanted = [rule for rule in _select_rules(subject) if only in (None, rule.code)]
    if not only:
        wanted = [rule for rule in wanted if rule.runtime in (None, runtime)]
    findings = []
    with hide_panics():  # cannot-encode reports them.
        for rule in wanted:
            if finding := _run(rule, subject):
                findings.append(finding)
    return Findings(sorted(findings, key=_rank))


def _rank(finding: Finding) -> tuple[int, bool]:
    """Puts the worst first. Another model's tokenizer leads, since it causes most of the others."""
    return get_args(Severity).index(finding.severity), finding.code != "vocabulary-differs"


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
            finding = _run(rule, subject, with_fix=False)
            if finding and finding.severity == "error":
                codes.append(finding.code)
        subject.errors = codes
    return subject.errors


def _run(rule: Rule, subject: Subject, *, with_fix: bool = True) -> Finding | None:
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
        return Finding(
            "check-crashed", "warning", message, evidence=f"{type(error).__name__}: {error}"
        )
    if problem is None:
        return None
    return Finding(
        rule.code,
        problem.severity or rule.severity,
        problem.message,
        problem.fix,
        problem.evidence,
        tuple(id_ for id_ in problem.ids if id_ is not None),
        problem.sample,
        rule.fixes_unasked and problem.fixes_unasked,
    )
