"""Finds the rules and runs them."""

import importlib
import logging
import pkgutil
from dataclasses import replace
from functools import cache
from typing import get_args

from tokview.backends.library_errors import is_failure, panics_unprinted
from tokview.checks import rules
from tokview.checks.finding import Finding, Findings
from tokview.checks.fixes import with_a_right_fix
from tokview.checks.rule import Rule, Subject
from tokview.core.choices import Runtime, Severity
from tokview.core.errors import InputError, TokviewError


@cache
def all_rules() -> list[Rule]:
    """The worst first."""
    names = (f"{rules.__name__}.{module.name}" for module in pkgutil.iter_modules(rules.__path__))
    found: list[Rule] = [importlib.import_module(name).RULE for name in names]
    return sorted(found, key=lambda rule: (get_args(Severity).index(rule.severity), rule.code))


def run_checks(
    subject: Subject, only: str | None = None, runtime: Runtime | None = None
) -> Findings:
    wanted = [rule for rule in _rules_for(subject) if only in (None, rule.code)]
    wanted = [rule for rule in wanted if only or rule.runtime in (None, runtime)]
    findings = filter(None, (_run(rule, subject) for rule in wanted))
    with panics_unprinted():  # cannot-encode reports them.
        return Findings(sorted(findings, key=_rank))


def _rank(found: Finding) -> tuple[int, bool]:
    """The worst first. Another model's tokenizer leads, since it causes most of the others."""
    return get_args(Severity).index(found.severity), found.code != "vocabulary-differs"


def _rules_for(subject: Subject) -> list[Rule]:
    can_encode = subject.snapshot.can("encode")
    has = {
        "config": True,
        "vocabulary": can_encode,
        "model": can_encode and subject.model_facts is not None,
        "weights": can_encode and subject.model is not None,
    }
    rules = [rule for rule in all_rules() if has[rule.needs]]
    return [rule for rule in rules if subject.may_generate or not rule.is_for_generation]


def _error_codes(subject: Subject) -> list[str]:
    if subject.errors is None:
        rules = [r for r in _rules_for(subject) if r.severity == "error" and r.runtime is None]
        findings = (_run(rule, subject, with_fix=False) for rule in rules)
        subject.errors = [found.code for found in findings if found and found.severity == "error"]
    return subject.errors


def _run(rule: Rule, subject: Subject, *, with_fix: bool = True) -> Finding | None:
    try:
        if problem := rule.detect(subject):
            problem = replace(problem, severity=problem.severity or rule.severity)
            if with_fix:
                problem = with_a_right_fix(subject, problem, _error_codes)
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
    )
