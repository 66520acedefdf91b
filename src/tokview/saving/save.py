"""A save from start to finish."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tokview.core import static_html
from tokview.core.errors import SaveError
from tokview.core.file_names import CONFIG_FILE
from tokview.core.json_ready import PlainData
from tokview.core.phrases import indented
from tokview.formats.export import Way
from tokview.model.checkpoint import file_and_path
from tokview.model.written import mismatch
from tokview.saving.advice import refusal
from tokview.saving.attempt import Attempt, Beside, best_attempt, neighbours_of, write_stage
from tokview.saving.commit import commit, duplicate
from tokview.saving.recovery import is_interrupted
from tokview.saving.destination import resolve_folder
from tokview.saving.job import Job
from tokview.saving.model_files import (
    check_model_can_go,
    files_of_a_model,
    stage_config_edits,
    stage_model,
)
from tokview.saving.notes import model_notes, processor_notes, release_remarks, tokenizer_notes
from tokview.saving.plan import SavePlan, shown_path, staged_files
from tokview.saving.shared_template import shared_template_notes
from tokview.saving.turns import staging
from tokview.saving.unread import with_unread
from tokview.saving.verify import loads_as

Progress = Callable[[str], None]


@dataclass(frozen=True, repr=False)
class SaveReport(PlainData):
    """A save that was reloaded and matched. File names are relative to `path`."""

    path: Path
    written: list[str]
    #: Names that are no longer in the folder. `set_aside` says where their files are.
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

    def _title(self) -> str:
        if self.with_model:
            return f"Saved with the model to {shown_path(self.path)} and verified from the files"
        what = "only the tokenizer " if self.model_unsaved else ""
        return f"Saved {what}to {shown_path(self.path)} and verified by reloading"

    def _lines(self) -> list[str]:
        moved = [f"moved {name} aside to {kept}" for name, kept in self.set_aside.items()]
        return [f"wrote {', '.join(self.written)}", *moved, *(f"note: {n}" for n in self.notes)]

    def __repr__(self) -> str:
        return indented(self._title(), self._lines())

    def _repr_html_(self) -> str:
        return str(static_html.lines(self._title(), *self._lines()))


def preview(job: Job, path: Any) -> SavePlan:
    folder = _destination(job, path)
    if is_interrupted(folder):
        raise SaveError(
            f"A save into {folder} has not finished, so its files cannot be compared yet. "
            "Saving first restores the tokenizer that was there."
        )
    with _refusing_file_errors(f"Nothing can be saved to {folder}"):
        if job.with_model:
            check_model_can_go(job, folder)
        if not folder.exists() or not any(folder.iterdir()):
            return SavePlan(folder, [], {})
        fixed = job.checkpoint.unsaved if job.checkpoint else ()
        names = files_of_a_model(folder) if job.with_model else [file_and_path(k)[0] for k in fixed]
        theirs = {name for name in names if (folder / name).exists()}
        if _is_only_configs(job, folder):
            return SavePlan(folder, sorted(theirs), {})
        snapshot, _ = with_unread(job.snapshot, job.past, folder)
        with tempfile.TemporaryDirectory(prefix="tokview-") as stage:
            beside = Beside(job.processor)
            plan, _ = write_stage(snapshot, Path(stage), folder, Way(), beside, generic=job.generic)
        return replace(plan, replaced=sorted({*plan.replaced, *theirs}))


def save(job: Job, path: Any, progress: Progress) -> SaveReport:
    folder = _destination(job, path)
    with (
        _refusing_file_errors(f"Nothing was saved to {folder}"),
        staging(folder, lambda: progress("Waiting for another save into this folder")) as stage,
    ):
        if job.with_model:
            check_model_can_go(job, folder)
            progress("Writing the model, and comparing its rows")
            model = stage_model(job, stage.parent / "model", folder)
        else:
            model = stage_config_edits(job.checkpoint, stage.parent / "model", folder)
        progress("Writing, reloading and comparing")
        beside = Beside(job.processor, list(model.folder.iterdir()), model.outdated)
        attempt = _keep_tokenizer(job, stage, folder, beside) or _write(job, stage, folder, beside)

        progress("Moving into place")
        written = sorted([*attempt.written, *staged_files(model.folder)])
        for file in beside.files:
            shutil.move(file, stage)  # It copies a folder where a mount cannot rename one.
        set_aside = attempt.plan.set_aside
        for name, kept in set_aside.items():
            (stage / kept).parent.mkdir(exist_ok=True)
            duplicate(folder / name, stage / kept)
        commit(stage, folder, [*written, *set_aside.values()], attempt.removed)
    is_left = job.is_model_unsaved and not job.with_model and _lacks_model(job, folder)
    remarks = release_remarks(job.snapshot, generic=job.generic) if attempt.written else []
    notes = [
        *model_notes(job, folder, is_left),
        *processor_notes(job, folder),
        *model.notes,
        *attempt.notes,
        *remarks,
    ]
    return SaveReport(
        folder, written, attempt.removed, notes, set_aside, remarks, job.with_model, is_left
    )


def _write(job: Job, stage: Path, folder: Path, beside: Beside) -> Attempt:
    snapshot, carried = with_unread(job.snapshot, job.past, folder)
    notes = [*tokenizer_notes(snapshot, job.generic), *carried]
    attempt = best_attempt(snapshot, stage, folder, beside, generic=job.generic)
    if attempt.problem:
        raise refusal(snapshot, attempt, stage, generic=job.generic)
    if job.processor is None:
        notes += shared_template_notes(folder, stage, snapshot.state)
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
    return Attempt([], [], SavePlan(folder, [], {}), [], [], None)


def _lacks_model(job: Job, folder: Path) -> bool:
    """The user may have saved it there with its own save_pretrained."""
    return mismatch(job.model, folder, job.changed_rows) is not None


def _destination(job: Job, path: Any) -> Path:
    job.snapshot.require("save", SaveError)
    return resolve_folder(path)


@contextmanager
def _refusing_file_errors(summary: str) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        raise SaveError(f"{summary}: {error}") from error
