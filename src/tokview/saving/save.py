"""Runs a save from start to finish, or previews one."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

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
from tokview.formats.hf.export import SaveStrategy
from tokview.formats.hf.weights_files import find_weights_files, is_weights_file
from tokview.model.files.verification import explain_mismatch
from tokview.saving.attempt import (
    StagedTokenizer,
    StagingArea,
    build_refusal,
    fill_stage,
    stage_tokenizer,
)
from tokview.saving.commit import commit, duplicate
from tokview.saving.companions import stage_companions
from tokview.saving.job import SaveRequest
from tokview.saving.model_files import (
    ModelFiles,
    check_model_can_be_saved,
    plan_model,
    stage_config_edits,
    stage_model,
)
from tokview.saving.notes import (
    describe_leftovers,
    describe_model,
    describe_processor,
    describe_shared_template,
    describe_tokenizer,
)
from tokview.saving.occupant import Occupant, find_occupant
from tokview.saving.receipt import Receipt
from tokview.saving.recovery import is_interrupted
from tokview.saving.save_plan import SavePlan, list_files, shorten_path
from tokview.saving.turns import open_stage
from tokview.saving.unloaded_files import carry_over_unloaded
from tokview.saving.verify import is_loaded_as

#: A receipt covers these even if they were not written: one that appears later changes what loads.
_ALWAYS_LOADED = (
    CONFIG_FILE,
    TOKENIZER_FILE,
    SPECIAL_TOKENS_FILE,
    ADDED_TOKENS_FILE,
    TEMPLATE_FILE,
)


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
        folder = shorten_path(self.path)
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


class Receipts(NamedTuple):
    """What a save left in its folder. `weights` is None if it had no model."""

    tokenizer: Receipt
    weights: Receipt | None


def save(request: SaveRequest, progress: Progress) -> tuple[SaveReport, Receipts]:
    """Stages all files, verifies them, and only then moves them into the folder."""
    folder = request.folder
    steps = 3 if request.with_model else 2
    report_waiting = partial(progress, "Waiting for another save into this folder", 0, steps)
    with (
        _refusing_file_errors(f"Nothing was saved to {folder}"),
        open_stage(folder, report_waiting) as stage,
    ):
        if request.with_model:
            check_model_can_be_saved(request)
        occupant = find_occupant(request, folder)
        model = _stage_small_files(request, stage, folder, occupant)
        if request.with_model:
            progress("Writing the model, and comparing its rows", 0, steps)
            stage_model(request, model, folder)

        model_files = list(model.folder.iterdir())
        area = StagingArea(stage, folder, occupant, request.processor, model_files, model.outdated)
        stored = request.stored_model
        with stored.writing_shards(model.folder, progress) if stored else nullcontext():
            progress("Writing, reloading and comparing", steps - 2, steps)
            tokenizer = _keep_tokenizer(request, area) or _write_tokenizer(request, area)

        progress("Moving into place", steps - 1, steps)
        written, removed = _move_into_place(area, tokenizer, model)
        receipts = _make_receipts(request, folder, written, tokenizer)

    is_model_unsaved = not request.with_model and _is_model_left_out(request, folder)
    remarks = describe_leftovers(request.snapshot.state, tokenizer.way.file_state)
    notes = [
        *describe_model(request, folder, is_model_unsaved),
        *describe_processor(request, folder),
        *model.notes,
        *tokenizer.notes,
    ]
    for sentence in (occupant.describe_tokenizer("held"), occupant.describe_model("held")):
        if sentence:
            notes.append(sentence)
    report = SaveReport(
        folder,
        written,
        removed,
        notes=[*notes, *remarks],
        set_aside=tokenizer.plan.set_aside,
        remarks=remarks,
        with_model=request.with_model,
        model_unsaved=is_model_unsaved,
    )
    return report, receipts


def preview_save(request: SaveRequest) -> SavePlan:
    """Plans a save in a temporary stage. It writes no weights, and verifies nothing."""
    folder = request.folder
    if is_interrupted(folder):
        raise SaveError(
            f"A save into {folder} has not finished, so its files cannot be compared yet. "
            "Saving first restores the tokenizer that was there."
        )
    with _refusing_file_errors(f"Nothing can be saved to {folder}"):
        if request.with_model:
            check_model_can_be_saved(request)
        occupant = find_occupant(request, folder)
        plan = SavePlan(folder, [], {})
        if not folder.exists() or not any(folder.iterdir()):
            return plan
        with tempfile.TemporaryDirectory(prefix="tokview-") as name:
            stage = Path(name, "new")
            stage.mkdir()
            model = _stage_small_files(request, stage, folder, occupant)
            if occupant.is_other or not _is_only_the_model(request, folder):
                snapshot, _ = carry_over_unloaded(request.snapshot, request.past, folder)
                way = SaveStrategy(file_state=_list_file_states(request, snapshot)[0])
                area = StagingArea(stage, folder, occupant, request.processor, (), model.outdated)
                plan, _ = fill_stage(snapshot, area, way, generic=request.generic)
    return SavePlan(
        folder,
        replaced=sorted({*plan.replaced, *model.replaced}),
        set_aside=plan.set_aside,
        other_tokenizer=occupant.describe_tokenizer("holds"),
        other_model=occupant.describe_model("holds"),
    )


@contextmanager
def _refusing_file_errors(summary: str) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        raise SaveError(f"{summary}: {error}") from error


def _stage_small_files(
    request: SaveRequest, stage: Path, folder: Path, occupant: Occupant
) -> ModelFiles:
    """Stages all of the model's part but its weights, and plans what gives way to those."""
    into = stage.parent / "model"
    if request.with_model:
        model = plan_model(request, into, folder, occupant)
    else:
        model = stage_config_edits(request, into, folder)
    stage_companions(request, model, folder, occupant)
    return model


def _is_only_the_model(request: SaveRequest, folder: Path) -> bool:
    """Tells whether all there is to save are changes to a model's files, in their own folder."""
    checkpoint = request.checkpoint
    if checkpoint is None or checkpoint.folder != folder:
        return False
    has_new_rows = request.stored_model and request.stored_model.new_tensors
    if not (checkpoint.unsaved or has_new_rows):
        return False
    if request.is_edited or request.generic or request.processor:
        return False
    return (folder / CONFIG_FILE).is_file()


def _keep_tokenizer(request: SaveRequest, area: StagingArea) -> StagedTokenizer | None:
    """Leaves the tokenizer's files alone after a fix of the model. None if they must be written."""
    if area.occupant.is_other or not _is_only_the_model(request, area.folder):
        return None
    if not is_loaded_as(request.snapshot, area.stage, area.list_neighbours()):
        return None
    # A commit ends by putting this file back.
    duplicate(area.folder / CONFIG_FILE, area.stage / CONFIG_FILE)
    plan = SavePlan(area.folder, [], {})
    return StagedTokenizer(
        SaveStrategy(), written=[], plan=plan, neighbours=[], notes=[], problem=None
    )


def _write_tokenizer(request: SaveRequest, area: StagingArea) -> StagedTokenizer:
    """Stages the tokenizer's files, and refuses the save if they do not load as it."""
    snapshot, carried_notes = carry_over_unloaded(request.snapshot, request.past, area.folder)
    file_states = _list_file_states(request, snapshot)
    staged = stage_tokenizer(snapshot, area, file_states, generic=request.generic)
    if staged.problem:
        raise build_refusal(snapshot, staged, area.stage, generic=request.generic)
    in_file = staged.way.file_state or snapshot.state
    notes = list(describe_tokenizer(snapshot, in_file, request.origin_json, request.generic))
    notes += carried_notes
    if request.processor is None:
        notes += describe_shared_template(
            area.folder, area.stage, snapshot.state, staged.neighbours
        )
    return staged._replace(notes=[*notes, *staged.notes])


def _list_file_states(request: SaveRequest, snapshot: Snapshot) -> list[State | None]:
    """Lists what tokenizer.json may hold, the best first. None stands for the tokenizer as it is.

    The best keeps the stages of the file that it came from. A class that obeys that file needs
    the live stages instead.
    """
    origin = request.origin_json
    if origin is None:
        return [None]
    live = snapshot.state
    if request.past.clears_leftovers:
        live = replace(live, truncation=None, padding=None)
    elif not request.is_bare:
        live = origin.with_its_leftovers(live, request.past.start)
    kept = live if request.generic else origin.with_its_parts(live, request.past.renames)
    return [live] if kept == live else [kept, live]


def _move_into_place(
    area: StagingArea, tokenizer: StagedTokenizer, model: ModelFiles
) -> tuple[list[str], list[str]]:
    """Gathers all files in the stage and commits them. Returns the written and removed names."""
    written = sorted([*tokenizer.written, *list_files(model.folder)])
    for file in list(model.folder.iterdir()):
        shutil.move(file, area.stage)  # It copies a folder where a mount cannot rename one.
    set_aside = tokenizer.plan.set_aside
    for name, kept in set_aside.items():
        (area.stage / kept).parent.mkdir(parents=True, exist_ok=True)
        duplicate(area.folder / name, area.stage / kept)
    removed = sorted({*set_aside, *model.replaced}.difference(written))
    commit(area.stage, area.folder, [*written, *set_aside.values()], removed)
    return written, removed


def _make_receipts(
    request: SaveRequest, folder: Path, written: list[str], tokenizer: StagedTokenizer
) -> Receipts:
    if not request.with_model:
        return Receipts(Receipt(folder, {*written, *_ALWAYS_LOADED}), None)
    model_names = [name for name in written if is_weights_file(name) or name in MODEL_CONFIGS]
    return Receipts(
        Receipt(folder, {*tokenizer.written, *_ALWAYS_LOADED}), Receipt(folder, model_names)
    )


def _is_model_left_out(request: SaveRequest, folder: Path) -> bool:
    """Tells whether the model has changes, and the folder has no model with those."""
    if checkpoint := request.checkpoint:
        lacks_weights = checkpoint.has_weights and not find_weights_files(folder)
        return request.is_model_unsaved or (bool(checkpoint.unsaved) and lacks_weights)
    if not request.is_model_unsaved:
        return False
    # The user may have saved it there with its own save_pretrained.
    return explain_mismatch(request.model, folder, request.changed_rows) is not None
