"""Keeps a fix of the tokenizer from leaving its model behind."""

from dataclasses import replace

from tokview.checks.rule import Problem, Subject, fix
from tokview.core.errors import TokviewError
from tokview.edits.base import Batch, Edit, Situation
from tokview.edits.sync_model import NOT_LOADED, SyncModel, ids_within_rows
from tokview.model.reading import obstacle


def growing_obstacle(subject: Subject) -> str | None:
    return NOT_LOADED if subject.model is None else obstacle(subject.model)


def ids_fix(subject: Subject) -> Edit | None:
    """With a row for every token, if the ids need that and the model can grow."""
    if subject.facts.ids_without_row(subject.state) and not growing_obstacle(subject):
        return fix("Sync the model", SyncModel())
    if ids_within_rows(subject.facts, subject.state):
        return fix("Set the model's ids", SyncModel(ids_only=True))
    return None


def keeping_model_usable(subject: Subject, problem: Problem) -> Problem:
    """Files that only lie beside a tokenizer object are not changed unasked."""
    edit, facts, files = problem.fix, subject.model_facts, subject.checkpoint
    if not isinstance(edit, Batch) or facts is None or (files and not subject.checkpoint_is_named):
        return problem
    if any(isinstance(part, SyncModel) for part in edit.edits):
        return problem
    before = subject.state
    try:
        after = edit.plan(Situation(before, subject.snapshot, facts, subject.start)).state
    except TokviewError:  # Applying it will say why.
        return problem
    rowless = set(facts.ids_without_row(after))
    needed = rowless - set(facts.ids_without_row(before))
    needed |= rowless & (after.roles_by_id.keys() - before.roles_by_id.keys())
    if files and facts.rows is None:  # As for an adapter whose base is out of reach.
        needed |= set(range(before.span, after.span))
    if needed and (files is None or files.has_weights):
        if reason := growing_obstacle(subject):
            message = f"{problem.message} The fix needs a new embedding row. {reason}"
            return replace(problem, message=message, fix=None)
        sync = SyncModel()
    elif ids_within_rows(facts, after).items() <= ids_within_rows(facts, before).items():
        return problem
    else:
        sync = SyncModel(ids_only=True)
    return replace(problem, fix=fix(f"{edit.summary}, and sync the model", *edit.edits, sync))
