"""Finds the rules and runs them."""

import importlib
import logging
import pkgutil
from functools import cache
from typing import Any, get_args

from tokview.backends.library_errors import is_failure
from tokview.backends.snapshot import Snapshot
from tokview.checks import rules
from tokview.checks.finding import Finding, Findings
from tokview.checks.rule import Rule, Subject
from tokview.core.choices import Severity


@cache
def all_rules() -> list[Rule]:
    """The worst first."""
    names = (f"{rules.__name__}.{module.name}" for module in pkgutil.iter_modules(rules.__path__))
    found: list[Rule] = [importlib.import_module(name).RULE for name in names]
    return sorted(found, key=lambda rule: (get_args(Severity).index(rule.severity), rule.code))


def run_checks(snapshot: Snapshot, model: Any, only: str | None = None) -> Findings:
    subject = Subject(snapshot, model)
    has = {"config": True, "vocabulary": snapshot.can("encode"), "model": model is not None}
    wanted = [rule for rule in all_rules() if has[rule.needs] and only in (None, rule.code)]
    findings = filter(None, (_run(rule, subject) for rule in wanted))
    return Findings(sorted(findings, key=lambda found: get_args(Severity).index(found.severity)))


def _run(rule: Rule, subject: Subject) -> Finding | None:
    try:
        problem = rule.detect(subject)
    except BaseException as error:
        if not is_failure(error):
            raise
        logging.getLogger("tokview").exception("The check %s crashed", rule.code)
        message = f"The check {rule.code} crashed, so it says nothing about this tokenizer."
        return Finding(
            "check-crashed", "warning", message, evidence=f"{type(error).__name__}: {error}"
        )
    if problem is None:
        return None
    return Finding(
        rule.code,
        rule.severity,
        problem.message,
        problem.fix if subject.snapshot.can("edit") else None,
        problem.evidence,
        tuple(id_ for id_ in problem.ids if id_ is not None),
        problem.sample,
    )
