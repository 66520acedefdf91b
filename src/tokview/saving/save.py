"""A save from start to finish."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tokview.backends.snapshot import Snapshot
from tokview.core import static_html
from tokview.core.errors import SaveError
from tokview.core.json_ready import PlainData
from tokview.core.phrases import indented
from tokview.formats.export import Way, export
from tokview.saving.advice import refusal
from tokview.saving.attempt import best_attempt
from tokview.saving.commit import commit, duplicate, is_interrupted
from tokview.saving.destination import resolve_folder
from tokview.saving.notes import release_remarks, save_notes
from tokview.saving.plan import SavePlan, plan_save, shown_path
from tokview.saving.shared_template import shared_template_notes
from tokview.saving.turns import staging
from tokview.saving.unread import Past, with_unread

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

    def _title(self) -> str:
        return f"Saved to {shown_path(self.path)} and verified by reloading"

    def _lines(self) -> list[str]:
        moved = [f"moved {name} aside to {kept}" for name, kept in self.set_aside.items()]
        return [f"wrote {', '.join(self.written)}", *moved, *(f"note: {n}" for n in self.notes)]

    def __repr__(self) -> str:
        return indented(self._title(), self._lines())

    def _repr_html_(self) -> str:
        return str(static_html.lines(self._title(), *self._lines()))


def preview(snapshot: Snapshot, past: Past, path: Any, *, generic: bool) -> SavePlan:
    folder = _destination(snapshot, path)
    if is_interrupted(folder):
        raise SaveError(
            f"A save into {folder} has not finished, so its files cannot be compared yet. "
            "Saving first restores the tokenizer that was there."
        )
    with _refusing_file_errors(f"Nothing can be saved to {folder}"):
        if not folder.exists() or not any(folder.iterdir()):
            return SavePlan(folder, [], {})
        snapshot, _ = with_unread(snapshot, past, folder)
        with tempfile.TemporaryDirectory(prefix="tokview-") as stage:
            export(snapshot, Path(stage), folder, Way(), generic=generic)
            return plan_save(snapshot, Path(stage), folder)


def save(
    snapshot: Snapshot,
    past: Past,
    path: Any,
    model: Any,
    processor_templates: Mapping[str, str],
    *,
    generic: bool,
    progress: Progress,
) -> SaveReport:
    folder = _destination(snapshot, path)
    with (
        _refusing_file_errors(f"Nothing was saved to {folder}"),
        staging(folder, lambda: progress("Waiting for another save into this folder")) as stage,
    ):
        progress("Writing, reloading and comparing")
        snapshot, carried = with_unread(snapshot, past, folder)
        notes = [*save_notes(snapshot, folder, model, generic=generic), *carried]
        attempt = best_attempt(snapshot, stage, folder, generic=generic)
        if attempt.problem:
            raise refusal(snapshot, attempt, stage, generic=generic)
        notes += [*shared_template_notes(folder, stage, processor_templates), *attempt.notes]

        progress("Moving into place")
        set_aside = attempt.plan.set_aside
        for name, kept in set_aside.items():
            (stage / kept).parent.mkdir(exist_ok=True)
            duplicate(folder / name, stage / kept)
        commit(stage, folder, [*attempt.written, *set_aside.values()], attempt.removed)
    remarks = release_remarks(snapshot, generic=generic)
    return SaveReport(folder, attempt.written, attempt.removed, notes + remarks, set_aside, remarks)


def _destination(snapshot: Snapshot, path: Any) -> Path:
    snapshot.require("save", SaveError)
    return resolve_folder(path)


@contextmanager
def _refusing_file_errors(summary: str) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        raise SaveError(f"{summary}: {error}") from error
