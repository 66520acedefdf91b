"""The one way in which tokview changes a tokenizer, its processor and its model.

An edit, an undo and a redo each make a `PreparedStep`, which changes nothing. `commit_step` then
writes all of it, or nothing.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from tokview.backends.driver import Driver
from tokview.backends.snapshot import Snapshot
from tokview.backends.snapshot_delta import SnapshotDelta
from tokview.core.phrases import join_phrases
from tokview.core.plan import ModelPlan, Plan, reverse_renames
from tokview.core.state import find_changed_settings
from tokview.core.writes import Write, commit_all
from tokview.edits.edit import Edit, Situation
from tokview.guards.behaviour import BehaviourGuard
from tokview.guards.reload import check_kept_on_reload, choose_class_for_stages
from tokview.model.files.surgery import FilesTarget
from tokview.model.live.adapters import find_frozen_rows
from tokview.model.live.donor import DonorRows
from tokview.model.live.patching import ModelTarget, plan_target
from tokview.session.attached import Attached
from tokview.session.history import History, HistoryEntry
from tokview.session.processor import (
    ProcessorChange,
    describe_stale_roles,
    follow_edit,
    follow_return,
)
from tokview.session.step import Part, Step

#: Gives the write that files the new snapshot, and the way back from it, in the history.
RecordStep = Callable[[Snapshot, HistoryEntry], Write]
_FROZEN_ROWS = (
    "The new or reset embedding rows are frozen, so training will not learn them. With LoRA, "
    "sync first and pass peft_options() to LoraConfig."
)
_MODEL_IS_GONE = "No model was changed: the one that this step belongs to no longer exists."
_ROWS_LEFT = "The model's rows were left as they are. Only the ids in its configs were changed."


@dataclass(frozen=True)
class PreparedStep:
    """All that a step will write, and what its entry in the history will say."""

    plan: Plan
    step: Step
    #: What the tokenizer should be afterwards.
    expected: Snapshot
    tokenizer: list[Write]
    processor: ProcessorChange | None
    model: ModelTarget | FilesTarget | None
    #: Whether a save and a load must keep it.
    must_survive_reload: bool = False
    #: The rest are as in `HistoryEntry`.
    needs_model: bool = False
    changes_leftovers: bool = False
    row_owners: Mapping[int, str] = field(default_factory=dict)
    own_settings: frozenset[str] = frozenset()
    donor: DonorRows | None = None


def prepare_edit(
    driver: Driver, history: History, attached: Attached, edit: Edit, *, is_fix: bool
) -> PreparedStep:
    """Plans an edit and prepares its writes, or refuses it."""
    now = history.current
    processor = history.processor()
    situation = Situation(
        now.state,
        now,
        attached.facts(),
        history.start.state,
        lambda state: attached.rows.compute_status(state),  # Loading rows changes `rows`.
        attached.load_rows,
    )
    plan = edit.plan(situation)
    if plan.changes_stages:
        plan = choose_class_for_stages(now, plan, is_forced=edit.force)
    newly_clears_leftovers = plan.clears_leftovers and not history.clears_leftovers
    changes_leftovers = plan.state.leftovers != now.state.leftovers or newly_clears_leftovers
    changes_tokenizer = plan.state != now.state or changes_leftovers
    processor_change = follow_edit(processor, now.state, plan, force=edit.force)
    model_target = _choose_target(attached, plan.model)

    changed: list[Part] = []
    description = plan.description
    notes = list(plan.notes)
    if changes_tokenizer:
        changed.append("tokenizer")
    if processor_change:
        changed.append("processor")
        description += f", also in the processor's {join_phrases(processor_change.after)}"
    if model_target:
        changed.append("model")
    if _sets_frozen_rows(attached, plan.model):
        notes.append(_FROZEN_ROWS)
    if warning := describe_stale_roles(processor, now.state, plan.state):
        description += f". {warning}"
        notes.append(warning)

    own_settings: frozenset[str] = frozenset()
    if not is_fix:
        own_settings = find_changed_settings(now.state, plan.state) | plan.chosen_flags
    # A script that opens the tokenizer's folder gets the model's configs there without asking.
    files = attached.checkpoint
    model_is_beside = files is not None and files.folder in map(Path.resolve, now.places)
    return PreparedStep(
        plan=replace(plan, notes=notes),
        step=Step(description, edit.named(now.state).to_code(), tuple(changed)),
        expected=now.in_state(plan.state),
        tokenizer=driver.prepare(now, plan) if changes_tokenizer else [],
        processor=processor_change,
        model=model_target,
        must_survive_reload=not (edit.force or plan.needs_generic_class),
        needs_model=bool(plan.model and (plan.model.row_map or not model_is_beside)),
        changes_leftovers=changes_leftovers,
        row_owners=_find_row_owners(plan),
        own_settings=own_settings,
        donor=plan.donor,
    )


def _choose_target(attached: Attached, plan: ModelPlan | None) -> ModelTarget | FilesTarget | None:
    """Works out what the model or its files should become. None if they stay as they are."""
    if plan is None or plan.is_empty:
        return None
    if attached.checkpoint:
        rows = None
        if plan.row_map or plan.handed_on:
            rows = plan_target(attached.load_rows(), replace(plan, ids={}))
        return FilesTarget(attached.checkpoint, plan.ids, rows)
    return plan_target(attached.model, plan)


def _sets_frozen_rows(attached: Attached, plan: ModelPlan | None) -> bool:
    if plan is None or not plan.set_rows or attached.model is None:
        return False
    return bool(find_frozen_rows(attached.model, plan.set_rows))


def _find_row_owners(plan: Plan) -> dict[int, str]:
    """Finds the rows that a plan gives to a token, with that token."""
    if plan.model is None:
        return {}
    ids = [*plan.model.set_rows, *plan.model.handed_on]
    return {id_: plan.state.token(id_) or "" for id_ in ids}


def prepare_undo_or_redo(
    driver: Driver, history: History, entry: HistoryEntry, *, force: bool
) -> PreparedStep:
    """Prepares the undo of an entry that is done, or the redo of one that is undone."""
    now = history.current
    processor = history.processor()
    target = entry.tokenizer.earlier(now)
    model = entry.model
    notes = []
    if entry.model_target and entry.model_target.model() is None:
        notes.append(_MODEL_IS_GONE)
    elif isinstance(model, ModelTarget) and force and model.explain_misfit():
        model = model.without_rows()
        notes.append(_ROWS_LEFT)
    plan = Plan(
        target.state,
        renames=entry.renames,
        notes=notes,
        needs_generic_class=entry.needs_generic_class,
        clears_leftovers=entry.clears_leftovers,
    )
    processor_change = None
    if processor is not None and not entry.step.outside:
        processor_change = follow_return(processor, now.state, plan, entry.processor)
    return PreparedStep(
        plan=plan,
        step=entry.step,
        expected=target,
        tokenizer=driver.prepare_return(now, target),
        processor=processor_change,
        model=model,
        needs_model=entry.needs_model,
        changes_leftovers=entry.changes_leftovers,
        row_owners=entry.row_owners,
        own_settings=entry.own_settings,
        donor=entry.donor,
    )


def commit_step(
    driver: Driver, history: History, prepared: PreparedStep, record: RecordStep
) -> None:
    """Commits all writes or none, and runs the guards between them. The history's write is last."""
    before = history.current
    model_writes: list[Write] = []
    model_back: ModelTarget | FilesTarget | None = None
    if prepared.model:
        model_writes, model_back = prepared.model.prepare()
    # A change made outside tokview may concern any text, and so may a new normalizer.
    is_narrow = (
        not prepared.step.outside
        and before.state.splitting_stages == prepared.expected.state.splitting_stages
    )
    behaviour = BehaviourGuard(driver, before) if prepared.tokenizer and is_narrow else None

    def writes() -> Iterator[Write]:
        yield from prepared.tokenizer
        after = driver.read(prepared.expected, "own_write")
        if behaviour:
            behaviour.check_kept(after)
        if prepared.tokenizer and prepared.must_survive_reload:
            check_kept_on_reload(before, after, prepared.plan.renames)
        if prepared.processor:
            yield prepared.processor.write(history.processor())
        yield from model_writes
        way_back = HistoryEntry(
            step=prepared.step,
            tokenizer=SnapshotDelta.between(after, before),
            renames=reverse_renames(prepared.plan.renames),
            processor=prepared.processor,
            model=model_back,
            needs_model=prepared.needs_model,
            changes_leftovers=prepared.changes_leftovers,
            row_owners=prepared.row_owners,
            needs_generic_class=prepared.plan.needs_generic_class,
            clears_leftovers=prepared.plan.clears_leftovers,
            own_settings=prepared.own_settings,
            donor=prepared.donor,
        )
        yield record(after, way_back)

    commit_all(writes())
