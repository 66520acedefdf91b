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
from tokview.formats.hf.export import Way, export, ways_to_write
from tokview.formats.hf.processor_files import write_processor
from tokview.saving.commit import delete
from tokview.saving.save_plan import SavePlan, plan_save, staged_files
from tokview.saving.turns import LOCK_FILE
from tokview.saving.verify import verify, verify_processor


class Beside(NamedTuple):
    """What goes into the folder with the tokenizer."""

    processor: Any = None
    #: A model's, which are written already.
    files: Sequence[Path] = ()
    #: The folder's files that those make stale.
    outdated: Sequence[str] = ()
    #: The folder holds another tokenizer or model, so none of its files may be replaced.
    is_other: bool = False


class Attempt(NamedTuple):
    """What is in the stage, and what it would mean for the folder."""

    way: Way
    written: list[str]
    removed: list[str]
    plan: SavePlan
    #: The folder's files that stay beside the written ones.
    neighbours: list[Path]
    notes: list[str]
    #: Why the files are not the live tokenizer, if they are not.
    problem: str | None


def best_attempt(
    snapshot: Snapshot,
    stage: Path,
    folder: Path,
    beside: Beside,
    file_states: Sequence[State | None] = (None,),
    *,
    generic: bool,
) -> Attempt:
    """If no way works it is the first, whose problem is the one to report."""
    first, *others = ways_to_write(snapshot, file_states, generic=generic)
    attempt = _attempt(snapshot, stage, folder, first, beside, generic)
    if attempt.problem is None or not others:
        return attempt
    for way in (*others, first):
        if (attempt := _attempt(snapshot, stage, folder, way, beside, generic)).problem is None:
            break
    return attempt


def write_stage(
    snapshot: Snapshot, stage: Path, folder: Path, way: Way, beside: Beside, *, generic: bool
) -> tuple[SavePlan, list[str]]:
    """Fills the stage. Returns what that would mean for the folder, and notes for the user."""
    notes, outdated = export(snapshot, stage, folder, way, generic=generic), list(beside.outdated)
    if beside.processor is not None:
        write_processor(beside.processor, snapshot, stage, folder)
        if (folder / PROCESSOR_TEMPLATE).is_file() and not (stage / PROCESSOR_TEMPLATE).exists():
            outdated.append(PROCESSOR_TEMPLATE)
    return plan_save(snapshot, stage, folder, outdated, is_other=beside.is_other), notes


def neighbours_of(folder: Path, beside: Beside, gone: Collection[str]) -> list[Path]:
    """The files that will lie beside the staged ones."""
    paths = {path.name: path for path in (*folder.glob("*"), *beside.files)}
    return [p for name, p in paths.items() if p.is_file() and name not in (*gone, LOCK_FILE)]


def _attempt(
    snapshot: Snapshot, stage: Path, folder: Path, way: Way, beside: Beside, generic: bool
) -> Attempt:
    for path in list(stage.iterdir()):
        delete(path)
    plan, notes = write_stage(snapshot, stage, folder, way, beside, generic=generic)
    written = staged_files(stage)
    removed = [name for name in plan.set_aside if name not in written]
    neighbours = neighbours_of(folder, beside, [*written, *removed])
    verdict = verify(snapshot, stage, neighbours, way, generic=generic)
    if verdict.problem is None and beside.processor is not None:
        verify_processor(beside.processor, stage, neighbours)
    notes += verdict.notes
    return Attempt(way, written, removed, plan, neighbours, notes, verdict.problem)


def would_save(snapshot: Snapshot, folder: Path | None = None, *, generic: bool) -> bool:
    """Into `folder`, which is only read, or else into an empty one."""
    with tempfile.TemporaryDirectory(prefix="tokview-") as name:
        (stage := Path(name, "stage")).mkdir()
        try:
            folder = folder or Path(name, "empty")
            return not best_attempt(snapshot, stage, folder, Beside(), generic=generic).problem
        except (SaveError, OSError):
            return False


#: Each suspect costs a load, so only the files that choose the class are tried one by one.
_SUSPECTS = ("tekken.json", "config.json")


def refusal(live: Snapshot, failed: Attempt, stage: Path, *, generic: bool) -> SaveError:
    opening = f"Nothing was saved, because {failed.problem}\n"
    if way := _missing_token(live.state):
        return SaveError(opening + way)
    if failed.neighbours and would_save(live, generic=generic):
        culprit = _culprit(live, stage, failed, generic)
        return SaveError(
            f"{opening}{culprit} in that folder makes transformers load it that way. "
            "Save into an empty folder."
        )
    if not generic and not live.is_generic and would_save(live, generic=True):
        is_free = not failed.neighbours or would_save(live, failed.plan.path, generic=True)
        return SaveError(
            f"{opening}{live.class_name} rebuilds parts of the tokenizer when it loads. "
            "The generic class keeps them, but lacks that class's own methods."
            + ("" if is_free else " It also needs an empty folder."),
            remedy="generic_class",
        )
    loader = "transformers" if generic or live.is_generic else live.class_name
    return SaveError(f"{opening}{loader} does not restore this from any files that tokview writes.")


def _culprit(live: Snapshot, stage: Path, failed: Attempt, generic: bool) -> str:
    neighbours = failed.neighbours
    for name in (*_SUSPECTS, *live.class_files):
        others = [path for path in neighbours if path.name != name]
        is_there = len(others) < len(neighbours)
        if is_there and not verify(live, stage, others, failed.way, generic=generic).problem:
            return name
    return "Another file"


def _missing_token(state: State) -> str | None:
    named = [*state.roles.items(), *(("listed special token", text) for text in state.extras)]
    for role, text in named:
        if text and (id_ := state.id_of(text)) is None:
            return f"The {role} {quote(text)} is not in the vocabulary: add it first."
        if text and id_ not in state.added:
            return (
                f"The {role} {quote(text)} is an ordinary token, which loading makes special. "
                "Choose another, or add this one, which promotes it."
            )
    return None
