"""The one way in which tokview changes a tokenizer, its processor and its model.

An edit, an undo and a redo each prepare a `Move`, which changes nothing. `make` then commits it.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from tokview.backends.driver import Driver
from tokview.backends.snapshot import Snapshot
from tokview.backends.snapshot_delta import SnapshotDelta
from tokview.core.phrases import joined
from tokview.core.plan import ModelPlan, Plan, reversed_renames
from tokview.core.state import changed_settings
from tokview.core.writes import Write, all_or_nothing
from tokview.edits.edit import Edit, Situation
from tokview.guards.behaviour import Behaviour
from tokview.guards.reload import check_kept_on_reload
from tokview.model.files.checkpoint import ConfigTarget
from tokview.model.live.adapters import frozen_rows
from tokview.model.live.patching import ModelTarget, planned_target
from tokview.session.attached import Attached
from tokview.session.history import Entry, History
from tokview.session.processor import ProcessorChange, follow_edit, follow_return, left_behind
from tokview.session.step import Part, Step

#: Gives the write that files the new snapshot, and the way back from it, in the history.
Recording = Callable[[Snapshot, Entry], Write]
_FROZEN_ROWS = (
    "The new or reset embedding rows are frozen, so training will not learn them. With LoRA, "
    "sync first and pass peft_options() to LoraConfig."
)
_MODEL_IS_GONE = "No model was changed: the one that this step belongs to no longer exists."
_ROWS_LEFT = "The model's rows were left as they are. Only the ids in its configs were changed."


@dataclass(frozen=True)
class Move:
    plan: Plan
    step: Step
    #: What the tokenizer should be afterwards.
    expected: Snapshot
    tokenizer: list[Write]
    processor: ProcessorChange | None
    model: ModelTarget | ConfigTarget | None
    #: Whether a save and a load must keep it.
    is_tried: bool = False
    needs_model: bool = False
    changes_leftovers: bool = False
    row_owners: Mapping[int, str] = field(default_factory=dict)
    own_settings: frozenset[str] = frozenset()


def move_for_edit(
    driver: Driver, history: History, attached: Attached, edit: Edit, *, is_fix: bool
) -> Move:
    now, processor = history.current, history.processor()
    start = history.start.state
    plan = edit.plan(Situation(now.state, now, attached.facts(), start, attached.rows.status))
    changes_leftovers = plan.state.leftovers != now.state.leftovers
    changes_leftovers |= plan.clears_leftovers and not history.clears_leftovers
    changes_tokenizer = plan.state != now.state or changes_leftovers
    following = follow_edit(processor, now.state, plan, force=edit.force)
    target = _target(attached, plan.model) if plan.model and not plan.model.is_empty else None
    started = plan.model.row_map.ids if plan.model and plan.model.row_map else []
    given = (*started, *plan.model.handed_on) if plan.model else ()

    description, notes = plan.description, list(plan.notes)
    if following:
        description += f", also in the processor's {joined(following.after)}"
    if started and frozen_rows(attached.model, started):
        notes.append(_FROZEN_ROWS)
    if behind := left_behind(processor, now.state, plan.state):
        description += f". {behind}"
        notes.append(behind)
    chosen = changed_settings(now.state, plan.state) | plan.chosen_flags
    files = attached.checkpoint
    is_in_own_folder = files is not None and files.folder in map(Path.resolve, now.places)
    code = edit.named(now.state).to_code()
    parts: dict[Part, object] = {
        "tokenizer": changes_tokenizer,
        "processor": following,
        "model": target,
    }
    return Move(
        replace(plan, notes=notes),
        Step(description, code, tuple(part for part in parts if parts[part])),
        now.in_state(plan.state),
        driver.prepare(now, plan) if changes_tokenizer else [],
        following,
        target,
        is_tried=not (edit.force or plan.needs_generic_class),
        needs_model=plan.model is not None and not is_in_own_folder,
        changes_leftovers=changes_leftovers,
        row_owners={id_: plan.state.token(id_) or "" for id_ in given},
        own_settings=frozenset() if is_fix else chosen,
    )


def _target(attached: Attached, plan: ModelPlan) -> ModelTarget | ConfigTarget:
    files = attached.checkpoint
    return ConfigTarget(files, plan.ids) if files else planned_target(attached.model, plan)


def move_across(driver: Driver, history: History, entry: Entry, *, force: bool) -> Move:
    """Undoes an entry that is done, or redoes one that is undone."""
    now, processor = history.current, history.processor()
    target = entry.tokenizer.earlier(now)
    model, notes = entry.model, []
    if isinstance(model, ModelTarget) and model.model() is None:
        notes.append(_MODEL_IS_GONE)
    elif isinstance(model, ModelTarget) and force and model.obstacle():
        model = model.without_rows()
        notes.append(_ROWS_LEFT)
    plan = Plan(
        target.state,
        renames=entry.renames,
        notes=notes,
        needs_generic_class=entry.needs_generic_class,
        clears_leftovers=entry.clears_leftovers,
    )
    following = None
    if processor is not None and not entry.step.outside:
        following = follow_return(processor, now.state, plan, entry.processor)
    return Move(
        plan,
        entry.step,
        target,
        driver.prepare_return(now, target),
        following,
        model,
        needs_model=entry.needs_model,
        changes_leftovers=entry.changes_leftovers,
        row_owners=entry.row_owners,
        own_settings=entry.own_settings,
    )


def make(driver: Driver, history: History, move: Move, record: Recording) -> None:
    """All or nothing, with the history's own write as the last."""
    before = history.current
    model_writes, model_back = move.model.prepare() if move.model else ([], None)
    # A change made outside tokview may concern any text, and so may a new normalizer.
    is_narrow = (
        not move.step.outside
        and before.state.splitting_stages == move.expected.state.splitting_stages
    )
    behaviour = Behaviour(driver, before) if move.tokenizer and is_narrow else None

    def writes() -> Iterator[Write]:
        yield from move.tokenizer
        after = driver.read(move.expected, "own_write")
        if behaviour:
            behaviour.check_kept(after)
        if move.tokenizer and move.is_tried:
            check_kept_on_reload(before, after, move.plan.renames)
        if move.processor:
            yield move.processor.write(history.processor())
        yield from model_writes
        way_back = Entry(
            move.step,
            SnapshotDelta.between(after, before),
            reversed_renames(move.plan.renames),
            move.processor,
            model_back,
            move.needs_model,
            move.changes_leftovers,
            move.row_owners,
            move.plan.needs_generic_class,
            move.plan.clears_leftovers,
            move.own_settings,
        )
        yield record(after, way_back)

    all_or_nothing(writes())
