"""Tries each fix on a copy before it is offered, and makes it take the model along."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.checks.rule import Problem, Subject, make_fix
from tokview.core.errors import TokviewError
from tokview.core.phrases import join_phrases, quote
from tokview.core.plan import Key, Plan
from tokview.core.state import State, find_changed_settings, name_flag_setting
from tokview.diffing.probes import PROBE_TEXTS
from tokview.edits.edit import Batch
from tokview.edits.sync_model import SyncModel
from tokview.model.config_ids import find_settable_ids
from tokview.model.in_step import RowStatus
from tokview.model.live.inspection import explain_unwritable

#: Gives the codes of the errors that the checks find.
FindErrors = Callable[[Subject], Collection[str]]


class _WrongFixError(Exception):
    """Says why a fix is not offered."""


def explain_cannot_grow(subject: Subject) -> str | None:
    """Says why the model cannot get new rows. None if it can."""
    return subject.facts.why_no_rows if subject.model is None else explain_unwritable(subject.model)


def choose_ids_fix(subject: Subject, keys: Iterable[Key]) -> Batch | None:
    """Sets these ids. With a row for every token, if they need that and the model can grow."""
    keys = list(keys)
    settable = find_settable_ids(subject.facts, subject.state)
    # Files are rewritten only where these very ids need that.
    wants_rows = subject.facts.is_loaded or not settable.keys() >= set(keys)
    lacks_rows = subject.facts.ids_without_row(subject.state)
    if wants_rows and lacks_rows and not explain_cannot_grow(subject):
        return make_fix("Sync the model", SyncModel())
    sync = _make_ids_sync(key for key in keys if key in settable)
    return make_fix("Set the model's ids", sync) if sync else None


def _make_ids_sync(keys: Iterable[Key]) -> SyncModel | None:
    """Makes the sync that sets only these ids. None if there are none."""
    names = tuple(dict.fromkeys(name for _, name in keys))
    return SyncModel(ids_only=names) if names else None


def vet_fix(subject: Subject, problem: Problem, find_errors: FindErrors) -> Problem:
    """Tries a problem's fix. Gives the problem with it, or without it and with the reason."""
    edit = problem.fix
    if not isinstance(edit, Batch) or not subject.snapshot.can("edit"):
        return replace(problem, fix=None)
    try:
        plan = edit.plan(subject.situation)
        if sync := _choose_sync(subject, plan):
            edit = Batch(f"{edit.summary}, and sync the model", (*edit.edits, sync))
            plan = edit.plan(subject.situation)
        after = _predict_subject(subject, plan)
        if problem.severity != "error":
            _check_keeps_own_settings(subject, plan)
        _check_keeps_the_task(subject, plan, after.snapshot, problem.sample)
        errors = set(find_errors(after))
        if errors and (caused := errors.difference(find_errors(subject))):
            raise _WrongFixError(f"The usual fix would cause {join_phrases(sorted(caused))}.")
    except _WrongFixError as error:
        return replace(problem, message=f"{problem.message} {error}", fix=None)
    except TokviewError as error:
        if subject.row_status(subject.state).is_foreign:  # That has a finding of its own.
            return replace(problem, fix=None)
        return replace(problem, message=f"{problem.message} No fix: {error.reason}", fix=None)
    rewrites_weights = bool(subject.checkpoint and plan.model and plan.model.row_map)
    is_optional = rewrites_weights and problem.severity != "error"
    return replace(problem, fix=edit, fixes_unasked=not is_optional, after_fix=after)


def _choose_sync(subject: Subject, plan: Plan) -> SyncModel | None:
    """Chooses the sync that keeps the model usable after this plan, if it needs one."""
    facts = subject.model_facts
    if facts is None or plan.model is not None:
        return None
    has_only_configs = subject.checkpoint is not None and not subject.checkpoint.has_weights
    if _needs_new_rows(subject, plan.state) and not has_only_configs:
        if reason := explain_cannot_grow(subject):
            raise _WrongFixError(f"The fix needs a new embedding row. {reason}")
        return SyncModel()
    if not explain_cannot_grow(subject):
        before = subject.row_status(subject.state)
        after = subject.row_status(plan.state)
        if {*after.blank, *after.misplaced} - {*before.blank, *before.misplaced}:
            return SyncModel()
    pending = find_settable_ids(facts, subject.state)
    wanted = find_settable_ids(facts, plan.state)
    return _make_ids_sync(key for key, value in wanted.items() if pending.get(key) != value)


def _needs_new_rows(subject: Subject, after: State) -> bool:
    """Tells whether a fix adds a token that has no row, or gives a role to such a token."""
    before = subject.state
    facts = subject.facts
    if subject.checkpoint and facts.rows is None:  # As for an adapter whose base is out of reach.
        return after.span > before.span
    rowless = set(facts.ids_without_row(after))
    with_new_role = after.roles_by_id.keys() - before.roles_by_id.keys()
    return bool(rowless.difference(facts.ids_without_row(before)) or rowless & with_new_role)


def _predict_subject(subject: Subject, plan: Plan) -> Subject:
    """Gives what the checks would look at once the plan is carried out."""
    after = subject
    change = plan.model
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
    """Refuses a fix that changes what the user has set."""
    overruled = set(find_changed_settings(subject.state, plan.state) & subject.own_settings)
    # Any role makes its token special.
    overruled -= {name_flag_setting("special", id_) for id_ in plan.state.roles_by_id}
    if plan.model:
        overruled.update(".".join(key) for key in plan.model.ids if key in subject.own_ids)
    if overruled:
        names = join_phrases(sorted(overruled))
        raise _WrongFixError(f"You have set {names} yourself, so no fix changes it.")


def _check_keeps_the_task(
    subject: Subject, plan: Plan, after: Snapshot, sample: str | None
) -> None:
    """Refuses a fix that changes the results of a model that does not generate.

    One that scores or embeds gives other results for other ids, however right they look.
    """
    facts = subject.model_facts
    if facts is None or facts.task == "generate":
        return
    if plan.clears_leftovers:
        raise _WrongFixError(f"Other runtimes need its file's settings to run {facts.name}.")
    inputs = {}
    if subject.snapshot.can("encode") and not subject.encoding_failure:
        inputs = {
            text: subject.split(text) for text in (*PROBE_TEXTS, subject.chat, sample) if text
        }
    new_ids = plan.model.ids if plan.model else {}
    for key, value in new_ids.items():
        name = key[1]
        # It may pool at such an id, skip it, or take it for the blank.
        pads_with_an_input = name == "pad_token_id" and any(value in ids for ids in inputs.values())
        is_in_use = facts.values[key] is not None or pads_with_an_input
        if is_in_use and name.removesuffix("_id") not in subject.own_settings:
            raise _WrongFixError(f"{facts.name} was trained with its {name}, so that stays.")
    unseen = {*subject.changed_rows, *facts.ids_without_row(subject.state)}
    for text, ids in inputs.items():
        if unseen.isdisjoint(ids) and ids != calls.encode_to_ids(after, text):
            raise _WrongFixError(
                f"The usual fix would give {facts.name} other ids for {quote(text)} than it was "
                "trained with."
            )
