"""Tries each fix on a copy before it is offered, and makes it take the model along."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.checks.rule import Problem, Subject, fix
from tokview.core.errors import TokviewError
from tokview.core.phrases import joined, quote
from tokview.core.plan import Key, Plan
from tokview.core.state import changed_settings, flag_setting
from tokview.diffing.probes import TEXTS
from tokview.edits.edit import Batch, Edit
from tokview.edits.sync_model import NOT_LOADED, SyncModel
from tokview.model.config_ids import ids_within_rows
from tokview.model.in_step import RowStatus
from tokview.model.live.inspection import obstacle

#: Gives the codes of the errors that the checks find.
FindErrors = Callable[[Subject], Collection[str]]


class _WrongFixError(Exception):
    """Says why a fix is not offered."""


def growing_obstacle(subject: Subject) -> str | None:
    return NOT_LOADED if subject.model is None else obstacle(subject.model)


def ids_fix(subject: Subject, keys: Iterable[Key]) -> Edit | None:
    """Sets these ids. With a row for every token, if they need that and the model can grow."""
    if subject.facts.ids_without_row(subject.state) and not growing_obstacle(subject):
        return fix("Sync the model", SyncModel())
    settable = ids_within_rows(subject.facts, subject.state)
    sync = _setting_ids(key for key in keys if key in settable)
    return fix("Set the model's ids", sync) if sync else None


def _setting_ids(keys: Iterable[Key]) -> SyncModel | None:
    names = tuple(dict.fromkeys(name for _, name in keys))
    return SyncModel(ids_only=names) if names else None


def with_a_right_fix(subject: Subject, problem: Problem, find_errors: FindErrors) -> Problem:
    """The problem with its fix, or without it and with the reason."""
    edit = problem.fix
    if not isinstance(edit, Batch) or not subject.snapshot.can("edit"):
        return replace(problem, fix=None)
    try:
        plan = edit.plan(subject.situation)
        if sync := _sync_after(subject, plan):
            edit = Batch(f"{edit.summary}, and sync the model", (*edit.edits, sync))
            plan = edit.plan(subject.situation)
        after = _after(subject, plan)
        if problem.severity != "error":
            _check_keeps_own_settings(subject, plan)
        _check_keeps_the_task(subject, plan, after.snapshot, problem.sample)
        if caused := set(find_errors(after)).difference(find_errors(subject)):
            raise _WrongFixError(f"The usual fix would cause {joined(sorted(caused))}.")
    except _WrongFixError as error:
        return replace(problem, message=f"{problem.message} {error}", fix=None)
    except TokviewError as error:
        if subject.row_status(subject.state).is_foreign:  # That has a finding of its own.
            return replace(problem, fix=None)
        return replace(problem, message=f"{problem.message} No fix: {error.reason}", fix=None)
    return replace(problem, fix=edit)


def _sync_after(subject: Subject, plan: Plan) -> SyncModel | None:
    """The sync that keeps the model usable after this plan, if it needs one."""
    facts, files, before, after = subject.model_facts, subject.checkpoint, subject.state, plan.state
    if facts is None or plan.model is not None:
        return None
    rowless = set(facts.ids_without_row(after))
    needed = rowless - set(facts.ids_without_row(before))
    needed |= rowless & (after.roles_by_id.keys() - before.roles_by_id.keys())
    if files and facts.rows is None:  # As for an adapter whose base is out of reach.
        needed |= set(range(before.span, after.span))
    if needed and (files is None or files.has_weights):
        if reason := growing_obstacle(subject):
            raise _WrongFixError(f"The fix needs a new embedding row. {reason}")
        return SyncModel()
    if not growing_obstacle(subject):
        was, now = subject.row_status(before), subject.row_status(after)
        if {*now.blank, *now.misplaced} - {*was.blank, *was.misplaced}:
            return SyncModel()
    pending, wanted = (ids_within_rows(facts, state) for state in (before, after))
    return _setting_ids(key for key, value in wanted.items() if pending.get(key) != value)


def _after(subject: Subject, plan: Plan) -> Subject:
    """What the checks would look at once the plan is carried out."""
    after, change = subject, plan.model
    if plan.state != subject.state:
        after = replace(subject, snapshot=subject.snapshot.in_state(plan.state))
    if change is None:
        return after
    facts = replace(subject.facts, values={**subject.facts.values, **change.ids})
    if change.row_map is None:
        return replace(after, model_facts=facts)
    facts = replace(facts, rows=change.row_map.size, shape_faults=())
    return replace(after, model_facts=facts, row_status=lambda _: RowStatus())


def _check_keeps_own_settings(subject: Subject, plan: Plan) -> None:
    own = set(changed_settings(subject.state, plan.state) & subject.own_settings)
    own -= {flag_setting("special", id_) for id_ in plan.state.roles_by_id}  # Any role sets it.
    if plan.model:
        own.update(".".join(key) for key in plan.model.ids if key in subject.own_ids)
    if own:
        raise _WrongFixError(f"You have set {joined(sorted(own))} yourself, so no fix changes it.")


def _check_keeps_the_task(
    subject: Subject, plan: Plan, after: Snapshot, sample: str | None
) -> None:
    """A model that scores or embeds gives other results for other ids, however right they look."""
    facts = subject.model_facts
    if facts is None or facts.task == "generate":
        return
    if plan.clears_leftovers:
        raise _WrongFixError(f"Other runtimes need its file's settings to run {facts.name}.")
    can_encode = subject.snapshot.can("encode") and not subject.encoding_failure
    texts = filter(None, (*TEXTS, subject.chat, sample)) if can_encode else ()
    inputs = {text: subject.split(text) for text in texts}
    for key, value in plan.model.ids.items() if plan.model else ():
        # It may pool at such an id, skip it, or take it for the blank.
        is_in_use = facts.values[key] is not None or (
            key[1] == "pad_token_id" and any(value in ids for ids in inputs.values())
        )
        if is_in_use and key[1].removesuffix("_id") not in subject.own_settings:
            raise _WrongFixError(f"{facts.name} was trained with its {key[1]}, so that stays.")
    unseen = {*subject.changed_rows, *facts.ids_without_row(subject.state)}
    for text, ids in inputs.items():
        if unseen.isdisjoint(ids) and ids != calls.split(after, text):
            raise _WrongFixError(
                f"The usual fix would give {facts.name} other ids for {quote(text)} than it was "
                "trained with."
            )
