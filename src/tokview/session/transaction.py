"""The one way in which tokview changes a tokenizer, its processor and its model.

An edit, an undo and a redo each prepare a `Move`, which changes nothing. `make` then commits it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from tokview.backends.driver import Driver
from tokview.backends.snapshot import Snapshot
from tokview.backends.snapshot_delta import SnapshotDelta
from tokview.compare.side_effects import Behaviour
from tokview.core.phrases import joined
from tokview.core.plan import Plan, reversed_renames
from tokview.core.writes import Write, all_or_nothing
from tokview.edits.base import Edit, Situation
from tokview.model.reading import model_facts
from tokview.model.writing import ModelTarget, has_frozen_rows, planned_target, prepare_model
from tokview.saving.reload_trial import check_kept_on_reload
from tokview.session.history import Entry, History
from tokview.session.processor import ProcessorChange, follow_edit, follow_return, left_behind
from tokview.session.step import Part, Step

#: Gives the write that files the new snapshot, and the way back from it, in the history.
Recording = Callable[[Snapshot, Entry], Write]
_FROZEN_ROWS = (
    "The new or reset embedding rows are frozen, so training will not learn them. With LoRA, name "
    "the embeddings and the output head in modules_to_save, or use trainable_token_indices."
)
_MODEL_IS_GONE = "No model was changed: the one that this step belongs to no longer exists."


@dataclass(frozen=True)
class Move:
    plan: Plan
    step: Step
    #: What the tokenizer should be afterwards.
    expected: Snapshot
    tokenizer: list[Write]
    processor: ProcessorChange | None
    model: ModelTarget | None
    #: Whether a save and a load must keep it.
    is_tried: bool = False
    needs_model: bool = False
    changes_leftovers: bool = False


def move_for_edit(driver: Driver, history: History, model: Any, edit: Edit) -> Move:
    now, processor = history.current, history.processor()
    facts = None if model is None else model_facts(model)
    plan = edit.plan(Situation(now.state, now, facts, history.start.state))
    changes_leftovers = plan.state.leftovers != now.state.leftovers
    changes_tokenizer = plan.state != now.state or changes_leftovers
    following = follow_edit(processor, now.state, plan, force=edit.force)
    target = planned_target(model, plan.model) if plan.model and not plan.model.is_empty else None

    description, notes = plan.description, list(plan.notes)
    if following:
        description += f", also in the processor's {joined(following.after)}"
    if target and target.row_ids and has_frozen_rows(model):
        notes.append(_FROZEN_ROWS)
    if behind := left_behind(processor, now.state, plan.state):
        description += f". {behind}"
        notes.append(behind)
    code = edit.named(now.state).to_code()
    parts: dict[Part, object] = {
        "tokenizer": changes_tokenizer,
        "processor": following,
        "model": target,
    }
    return Move(
        replace(plan, notes=notes),
        Step(description, code, tuple(part for part in parts if parts[part])),
        replace(now.without_caches(), state=plan.state),
        driver.prepare(now, plan) if changes_tokenizer else [],
        following,
        target,
        is_tried=not edit.force,
        needs_model=plan.model is not None,
        changes_leftovers=changes_leftovers,
    )


def move_across(driver: Driver, history: History, entry: Entry) -> Move:
    """Undoes an entry that is done, or redoes one that is undone."""
    now, processor = history.current, history.processor()
    target = entry.tokenizer.earlier(now)
    notes = [_MODEL_IS_GONE] if entry.model and entry.model.model() is None else []
    plan, following = Plan(target.state, renames=entry.renames, notes=notes), None
    if processor is not None and not entry.step.outside:
        following = follow_return(processor, now.state, plan, entry.processor)
    return Move(
        plan,
        entry.step,
        target,
        driver.prepare_return(now, target),
        following,
        entry.model,
        needs_model=entry.needs_model,
        changes_leftovers=entry.changes_leftovers,
    )


def make(driver: Driver, history: History, move: Move, record: Recording) -> None:
    """All or nothing, with the history's own write as the last."""
    before = history.current
    model_writes, model_back = prepare_model(move.model) if move.model else ([], None)
    # A change made outside tokview, such as a new normalizer, may concern any text.
    behaviour = Behaviour(driver, before) if move.tokenizer and not move.step.outside else None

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
        )
        yield record(after, way_back)

    all_or_nothing(writes())
