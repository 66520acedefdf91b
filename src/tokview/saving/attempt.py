"""Writes a tokenizer in one way after another, until the files load as that tokenizer."""

import tempfile
from pathlib import Path
from typing import NamedTuple

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import SaveError
from tokview.formats.export import Way, export, ways_to_write
from tokview.saving.commit import delete
from tokview.saving.plan import SavePlan, plan_save, staged_files
from tokview.saving.turns import LOCK_FILE
from tokview.saving.verify import verify


class Attempt(NamedTuple):
    """What is in the stage, and what it would mean for the folder."""

    written: list[str]
    removed: list[str]
    plan: SavePlan
    #: The folder's files that stay beside the written ones.
    neighbours: list[Path]
    notes: list[str]
    #: Why the files are not the live tokenizer, if they are not.
    problem: str | None


def best_attempt(snapshot: Snapshot, stage: Path, folder: Path, *, generic: bool) -> Attempt:
    """If none works it is the first, whose problem is the one to report."""
    first, *others = ways_to_write(snapshot)
    attempt = _attempt(snapshot, stage, folder, first, generic)
    if attempt.problem is None or generic or not others:
        return attempt
    for way in (*others, first):
        if (attempt := _attempt(snapshot, stage, folder, way, generic)).problem is None:
            break
    return attempt


def _attempt(snapshot: Snapshot, stage: Path, folder: Path, way: Way, generic: bool) -> Attempt:
    for path in list(stage.iterdir()):
        delete(path)
    notes = export(snapshot, stage, folder, way, generic=generic)
    written, plan = staged_files(stage), plan_save(snapshot, stage, folder)
    removed = [name for name in plan.set_aside if name not in written]
    gone = {*written, *removed, LOCK_FILE}
    neighbours = [path for path in folder.glob("*") if path.is_file() and path.name not in gone]
    verdict = verify(snapshot, stage, neighbours, generic=generic)
    return Attempt(written, removed, plan, neighbours, [*notes, *verdict.notes], verdict.problem)


def would_save(snapshot: Snapshot, folder: Path | None = None, *, generic: bool) -> bool:
    """Into `folder`, which is only read, or else into an empty one."""
    with tempfile.TemporaryDirectory(prefix="tokview-") as name:
        (stage := Path(name, "stage")).mkdir()
        try:
            folder = folder or Path(name, "empty")
            return not best_attempt(snapshot, stage, folder, generic=generic).problem
        except (SaveError, OSError):
            return False
