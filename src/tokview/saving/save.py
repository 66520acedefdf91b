"""A save from start to finish."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import SaveError
from tokview.core.file_names import (
    ADDED_TOKENS_FILE,
    CONFIG_FILE,
    MODEL_CONFIGS,
    SPECIAL_TOKENS_FILE,
    TEMPLATE_FILE,
    TOKENIZER_FILE,
)
from tokview.core.progress import Progress
from tokview.core.report import Outline, Report
from tokview.core.state import State
from tokview.formats.hf.export import Way
from tokview.formats.hf.weights_files import is_weights_file, weights_files
from tokview.model.files.verification import mismatch
from tokview.saving.attempt import (
    Attempt,
    Beside,
    best_attempt,
    neighbours_of,
    refusal,
    write_stage,
)
from tokview.saving.commit import commit, duplicate
from tokview.saving.companions import stage_companions
from tokview.saving.destination import resolve_folder
from tokview.saving.job import Job
from tokview.saving.model_files import (
    ModelFiles,
    check_model_can_go,
    check_model_can_stay,
    plan_model,
    stage_config_edits,
    stage_model,
)
from tokview.saving.notes import (
    leftover_remarks,
    model_notes,
    processor_notes,
    shared_template_notes,
    tokenizer_notes,
)
from tokview.saving.occupant import Occupant, occupant_of
from tokview.saving.receipt import Receipt
from tokview.saving.recovery import is_interrupted
from tokview.saving.save_plan import SavePlan, shown_path, staged_files
from tokview.saving.turns import staging
from tokview.saving.unloaded_files import with_unread
from tokview.saving.verify import loads_as


@dataclass(frozen=True, repr=False)
class SaveReport(Report):
    """A save that was reloaded and matched. File names are relative to `path`."""

    path: Path
    written: list[str]
    #: Names that are no longer in the folder: files that were set aside, and replaced shards.
    removed: list[str]
    notes: list[str]
    #: Files that were kept under a name that no loader reads, with that name.
    set_aside: dict[str, str] = field(default_factory=dict)
    #: Those of the notes that are true of most saves, and need no action.
    remarks: list[str] = field(default_factory=list)
    #: The model or its adapter is among the files.
    with_model: bool = False
    #: The attached model has changes that the folder lacks.
    model_unsaved: bool = False

    def _outline(self) -> Outline:
        folder = shown_path(self.path)
        if self.with_model:
            title = f"Saved with the model to {folder} and verified from the files"
        elif self.model_unsaved:
            title = f"Saved only the tokenizer to {folder} and verified by reloading"
        else:
            title = f"Saved to {folder} and verified by reloading"
        lines = [f"wrote {', '.join(self.written)}"]
        lines += [f"moved {name} aside to {kept}" for name, kept in self.set_aside.items()]
        lines += [f"note: {note}" for note in self.notes]
        return Outline(title, lines)


def preview(job: Job, path: Any) -> SavePlan:
    folder = _destination(job, path)
    if is_interrupted(folder):
        raise SaveError(
            f"A save into {folder} has not finished, so its files cannot be compared yet. "
            "Saving first restores the tokenizer that was there."
        )
    with _refusing_file_errors(f"Nothing can be saved to {folder}"):
        occupant = _checked_occupant(job, folder)
        if not folder.exists() or not any(folder.iterdir()):
            return SavePlan(folder, [], {})
        with tempfile.TemporaryDirectory(prefix="tokview-") as name:
            (stage := Path(name, "new")).mkdir()
            model = _stage_small_files(job, stage, folder, occupant)
            plan = SavePlan(folder, [], {})
            if not _is_only_configs(job, folder):
                snapshot, _ = with_unread(job.snapshot, job.past, folder)
                way = Way(file_state=_file_states(job, snapshot)[0])
                beside = Beside(job.processor, (), model.outdated, occupant.is_other)
                plan, _ = write_stage(snapshot, stage, folder, way, beside, generic=job.generic)
    replaced = sorted({*plan.replaced, *model.replaced})
    return SavePlan(folder, replaced, plan.set_aside, *occupant.sentences("holds"))


class Receipts(NamedTuple):
    tokenizer: Receipt
    weights: Receipt | None


def save(job: Job, path: Any, progress: Progress) -> tuple[SaveReport, Receipts]:
    folder = _destination(job, path)
    steps = 3 if job.with_model else 2
    report_waiting = partial(progress, "Waiting for another save into this folder", 0, steps)
    with (
        _refusing_file_errors(f"Nothing was saved to {folder}"),
        staging(folder, report_waiting) as stage,
    ):
        occupant = _checked_occupant(job, folder)
        model = _stage_small_files(job, stage, folder, occupant)
        if job.with_model:
            progress("Writing the model, and comparing its rows", 0, steps)
            stage_model(job, model, folder)
        progress("Writing, reloading and comparing", steps - 2, steps)
        files = list(model.folder.iterdir())
        beside = Beside(job.processor, files, model.outdated, occupant.is_other)
        attempt = _keep_tokenizer(job, stage, folder, beside) or _write(job, stage, folder, beside)

        progress("Moving into place", steps - 1, steps)
        written = sorted([*attempt.written, *staged_files(model.folder)])
        for file in files:
            shutil.move(file, stage)  # It copies a folder where a mount cannot rename one.
        set_aside = attempt.plan.set_aside
        for name, kept in set_aside.items():
            (stage / kept).parent.mkdir(parents=True, exist_ok=True)
            duplicate(folder / name, stage / kept)
        removed = sorted({*set_aside, *model.replaced}.difference(written))
        commit(stage, folder, [*written, *set_aside.values()], removed)
        receipts = _receipts(job, folder, written, attempt)
    is_left = not job.with_model and _lacks_model(job, folder)
    remarks = leftover_remarks(job.snapshot.state, attempt.way.file_state)
    notes = [
        *model_notes(job, folder, is_left),
        *processor_notes(job, folder),
        *model.notes,
        *attempt.notes,
        *filter(None, occupant.sentences("held")),
        *remarks,
    ]
    report = SaveReport(
        folder, written, removed, notes, set_aside, remarks, job.with_model, is_left
    )
    return report, receipts


def _checked_occupant(job: Job, folder: Path) -> Occupant:
    if job.with_model:
        check_model_can_go(job, folder)
    occupant = occupant_of(folder, job)
    if not (job.with_model or occupant.is_other):
        check_model_can_stay(job, folder)
    return occupant


def _stage_small_files(job: Job, stage: Path, folder: Path, occupant: Occupant) -> ModelFiles:
    """Stages all of the model's part but its weights, and plans what gives way to those."""
    into = stage.parent / "model"
    if job.with_model:
        model = plan_model(job, into, folder, is_other=occupant.is_other)
    else:
        model = stage_config_edits(job.checkpoint, into, folder)
    stage_companions(job, model, folder, is_other=occupant.is_other)
    return model


def _receipts(job: Job, folder: Path, written: list[str], attempt: Attempt) -> Receipts:
    # A file that appears later can also change what loads.
    own = {CONFIG_FILE, TOKENIZER_FILE, SPECIAL_TOKENS_FILE, ADDED_TOKENS_FILE, TEMPLATE_FILE}
    if not job.with_model:
        return Receipts(Receipt(folder, {*written, *own}), None)
    models = [name for name in written if is_weights_file(name) or name in MODEL_CONFIGS]
    return Receipts(Receipt(folder, {*attempt.written, *own}), Receipt(folder, models))


def _file_states(job: Job, snapshot: Snapshot) -> list[State | None]:
    """What tokenizer.json may hold, the best first. A class that obeys it needs the live stages."""
    if (source := job.source_json) is None:
        return [None]
    live = snapshot.state
    if job.past.clears_leftovers:
        live = replace(live, truncation=None, padding=None)
    elif not job.is_bare:
        live = source.with_its_leftovers(live, job.past.start)
    kept = live if job.generic else source.with_its_parts(live, job.past.renames)
    return [live] if kept == live else [kept, live]


def _write(job: Job, stage: Path, folder: Path, beside: Beside) -> Attempt:
    snapshot, carried = with_unread(job.snapshot, job.past, folder)
    file_states = _file_states(job, snapshot)
    attempt = best_attempt(snapshot, stage, folder, beside, file_states, generic=job.generic)
    if attempt.problem:
        raise refusal(snapshot, attempt, stage, generic=job.generic)
    in_file = attempt.way.file_state or snapshot.state
    notes = [*tokenizer_notes(snapshot, in_file, job.source_json, job.generic), *carried]
    if job.processor is None:
        notes += shared_template_notes(folder, stage, snapshot.state, attempt.neighbours)
    return attempt._replace(notes=[*notes, *attempt.notes])


def _is_only_configs(job: Job, folder: Path) -> bool:
    files = job.checkpoint
    is_all = not (job.is_edited or job.generic or job.processor)
    has_config = (folder / CONFIG_FILE).is_file()
    return bool(files and files.unsaved and files.folder == folder and is_all and has_config)


def _keep_tokenizer(job: Job, stage: Path, folder: Path, beside: Beside) -> Attempt | None:
    """A fix of ids leaves the tokenizer's files alone, if they load as this tokenizer."""
    if not _is_only_configs(job, folder):
        return None
    if not loads_as(job.snapshot, stage, neighbours_of(folder, beside, ())):
        return None
    duplicate(folder / CONFIG_FILE, stage / CONFIG_FILE)  # A commit ends by putting it back.
    return Attempt(Way(), [], [], SavePlan(folder, [], {}), [], [], None)


def _lacks_model(job: Job, folder: Path) -> bool:
    """Whether the model has changes, and the folder has no model with those."""
    if files := job.checkpoint:
        return bool(files.unsaved) and files.has_weights and not weights_files(folder)
    # The user may have saved it there with its own save_pretrained.
    return job.is_model_unsaved and mismatch(job.model, folder, job.changed_rows) is not None


def _destination(job: Job, path: Any) -> Path:
    job.snapshot.require("save", SaveError)
    return resolve_folder(path)


@contextmanager
def _refusing_file_errors(summary: str) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        raise SaveError(f"{summary}: {error}") from error
