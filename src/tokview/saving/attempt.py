"""Writes a tokenizer in one way after another, until the files load as that tokenizer."""

import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import SaveError
from tokview.core.file_names import PROCESSOR_TEMPLATE
from tokview.core.phrases import quote
from tokview.core.state import State
from tokview.formats.hf.export import SaveStrategy, export, list_strategies
from tokview.formats.hf.processor_files import write_processor
from tokview.saving.commit import delete
from tokview.saving.occupant import Occupant
from tokview.saving.save_plan import SavePlan, list_files, plan_save
from tokview.saving.turns import LOCK_FILE
from tokview.saving.verify import verify, verify_processor

#: The files that choose a tokenizer's class. Each costs a load to rule out, so no others are tried.
_SUSPECTS = ("tekken.json", "config.json")


class StagingArea(NamedTuple):
    """Where the tokenizer is written, where it will go, and what goes there with it."""

    stage: Path
    folder: Path
    occupant: Occupant
    processor: Any = None
    #: The model's files, which are written already.
    model_files: Sequence[Path] = ()
    #: The folder's files that the model's make stale.
    outdated: Sequence[str] = ()

    def list_neighbours(self, leaving: Collection[str] = ()) -> list[Path]:
        """Lists the files that will lie beside the staged ones, once those `leaving` are gone."""
        paths = {path.name: path for path in (*self.folder.glob("*"), *self.model_files)}
        left_out = {*leaving, LOCK_FILE}
        return [path for name, path in paths.items() if path.is_file() and name not in left_out]


class StagedTokenizer(NamedTuple):
    """The tokenizer's files in the stage, and what they would mean for the folder."""

    way: SaveStrategy
    written: list[str]
    plan: SavePlan
    #: The folder's files that stay beside the written ones.
    neighbours: list[Path]
    notes: list[str]
    #: Why the files are not the live tokenizer, if they are not.
    problem: str | None


def stage_tokenizer(
    snapshot: Snapshot,
    area: StagingArea,
    file_states: Sequence[State | None] = (None,),
    *,
    generic: bool,
) -> StagedTokenizer:
    """Stages the tokenizer in the first way that loads again as it is.

    If no way does, the stage holds the first one, whose problem is the one to report.
    """
    ways = list_strategies(snapshot, file_states, generic=generic)
    for way in ways:
        staged = _stage_and_verify(snapshot, area, way, generic)
        if staged.problem is None or len(ways) == 1:
            return staged
    return _stage_and_verify(snapshot, area, ways[0], generic)


def _stage_and_verify(
    snapshot: Snapshot, area: StagingArea, way: SaveStrategy, generic: bool
) -> StagedTokenizer:
    for path in list(area.stage.iterdir()):
        delete(path)
    plan, notes = fill_stage(snapshot, area, way, generic=generic)
    written = list_files(area.stage)
    neighbours = area.list_neighbours([*written, *plan.set_aside])
    reloaded = verify(snapshot, area.stage, neighbours, way, generic=generic)
    if reloaded.problem is None and area.processor is not None:
        verify_processor(area.processor, area.stage, neighbours)
    notes += reloaded.notes
    return StagedTokenizer(way, written, plan, neighbours, notes, reloaded.problem)


def fill_stage(
    snapshot: Snapshot, area: StagingArea, way: SaveStrategy, *, generic: bool
) -> tuple[SavePlan, list[str]]:
    """Writes the files in one way. Returns their plan for the folder, and notes for the user."""
    notes = export(snapshot, area.stage, area.folder, way, generic=generic)
    outdated = list(area.outdated)
    if area.processor is not None:
        write_processor(area.processor, snapshot, area.stage, area.folder)
        is_rewritten = (area.stage / PROCESSOR_TEMPLATE).exists()
        if (area.folder / PROCESSOR_TEMPLATE).is_file() and not is_rewritten:
            outdated.append(PROCESSOR_TEMPLATE)
    return plan_save(snapshot, area.stage, area.folder, outdated, area.occupant), notes


def can_save(snapshot: Snapshot, folder: Path | None = None, *, generic: bool) -> bool:
    """Tells whether a save into `folder`, which is only read, or into an empty one would work."""
    with tempfile.TemporaryDirectory(prefix="tokview-") as name:
        stage = Path(name, "stage")
        stage.mkdir()
        area = StagingArea(stage, folder or Path(name, "empty"), Occupant())
        try:
            return not stage_tokenizer(snapshot, area, generic=generic).problem
        except (SaveError, OSError):
            return False


def build_refusal(
    live: Snapshot, failed: StagedTokenizer, stage: Path, *, generic: bool
) -> SaveError:
    """Builds the error for files that do not load as the tokenizer, with the way out if any."""
    opening = f"Nothing was saved, because {failed.problem}\n"
    if advice := _describe_unfit_special_token(live.state):
        return SaveError(opening + advice)
    if failed.neighbours and can_save(live, generic=generic):
        culprit = _find_culprit(live, stage, failed, generic)
        return SaveError(
            f"{opening}{culprit} in that folder makes transformers load it that way. "
            "Save into an empty folder."
        )
    is_generic = generic or live.is_generic
    if not is_generic and can_save(live, generic=True):
        message = (
            f"{opening}{live.class_name} rebuilds parts of the tokenizer when it loads. "
            "The generic class keeps them, but lacks that class's own methods."
        )
        if failed.neighbours and not can_save(live, failed.plan.path, generic=True):
            message += " It also needs an empty folder."
        return SaveError(message, remedy="generic_class")
    loader = "transformers" if is_generic else live.class_name
    return SaveError(f"{opening}{loader} does not restore this from any files that tokview writes.")


def _find_culprit(live: Snapshot, stage: Path, failed: StagedTokenizer, generic: bool) -> str:
    """Names the folder's file without which the staged ones load as they should."""
    for name in (*_SUSPECTS, *live.class_files):
        others = [path for path in failed.neighbours if path.name != name]
        is_there = len(others) < len(failed.neighbours)
        if is_there and not verify(live, stage, others, failed.way, generic=generic).problem:
            return name
    return "Another file"


def _describe_unfit_special_token(state: State) -> str | None:
    """Says which role or listed special token is not an added token, and what to do about it."""
    special_tokens = list(state.roles.items())
    special_tokens += [("listed special token", text) for text in state.extras]
    for role, text in special_tokens:
        if not text:
            continue
        id_ = state.id_of(text)
        if id_ is None:
            return f"The {role} {quote(text)} is not in the vocabulary: add it first."
        if id_ not in state.added:
            return (
                f"The {role} {quote(text)} is an ordinary token, which loading makes special. "
                "Choose another, or add this one, which promotes it."
            )
    return None
