"""A save from start to finish."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokview import static_html
from tokview.errors import SaveError
from tokview.hf.boundary import failing_as
from tokview.hf.export import export
from tokview.hf.snapshot import Snapshot
from tokview.hf.source import TEMPLATE_FOLDER
from tokview.saving.commit import WORK_FOLDER, commit, exclusive, roll_back
from tokview.saving.destination import present_tokenizer_files, resolve_folder
from tokview.saving.notes import save_notes
from tokview.saving.shared_template import shared_template_notes
from tokview.saving.verify import verify

Progress = Callable[[str], None]


@dataclass(frozen=True, repr=False)
class SaveReport:
    """A save that was reloaded and matched. File names are relative to `path`."""

    path: Path
    written: list[str]
    removed: list[str]
    notes: list[str]

    def __repr__(self) -> str:
        here = Path.cwd()
        where = self.path.relative_to(here) if self.path.is_relative_to(here) else self.path
        lines = [f"Saved to {where} and verified by reloading", f"wrote {', '.join(self.written)}"]
        lines += [f"removed {', '.join(self.removed)}"] if self.removed else []
        return "\n  ".join([*lines, *(f"note: {note}" for note in self.notes)])

    def _repr_html_(self) -> str:
        return str(static_html.lines(*repr(self).split("\n  ")))


def save(
    snapshot: Snapshot,
    path: Any,
    model: Any,
    processor_templates: Mapping[str, str],
    *,
    generic: bool,
    progress: Progress,
) -> SaveReport:
    if snapshot.read_only:
        raise SaveError(snapshot.read_only)
    folder = resolve_folder(path)
    with failing_as(SaveError, f"Nothing was saved to {folder}"), _staging(folder) as stage:
        progress("Writing the files")
        notes = save_notes(snapshot, folder, model, generic=generic)
        notes += export(snapshot, stage, folder, generic=generic)
        notes += shared_template_notes(folder, stage, processor_templates)
        _keep_other_files_among_templates(folder, stage)
        written = sorted(str(p.relative_to(stage)) for p in stage.rglob("*") if p.is_file())
        stale = [name for name in present_tokenizer_files(folder) if not (stage / name).exists()]
        removed = stale + [
            f"{TEMPLATE_FOLDER}/{old.name}"
            for old in sorted((folder / TEMPLATE_FOLDER).glob("*.jinja"))
            if TEMPLATE_FOLDER not in stale and not (stage / TEMPLATE_FOLDER / old.name).exists()
        ]
        progress("Reloading and comparing")
        notes += verify(snapshot, stage, folder, stale, generic=generic)
        progress("Moving into place")
        commit(stage, folder, stale)
    return SaveReport(folder, written, removed, notes)


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """An empty stage. However the block ends, only a whole commit stays behind."""
    created = [place for place in (folder, *folder.parents) if not place.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with exclusive(folder):
            roll_back(folder)
            try:
                stage = folder / WORK_FOLDER / "new"
                stage.mkdir(parents=True)
                yield stage
            except BaseException:
                roll_back(folder)
                raise
            shutil.rmtree(folder / WORK_FOLDER, ignore_errors=True)
    except BaseException:
        for place in created:
            with suppress(OSError):
                place.rmdir()
        raise


def _keep_other_files_among_templates(folder: Path, stage: Path) -> None:
    """That subfolder is replaced as a whole."""
    old = folder / TEMPLATE_FOLDER
    if old.is_dir() and any(path.suffix != ".jinja" for path in old.iterdir()):
        templates = shutil.ignore_patterns("*.jinja")
        shutil.copytree(old, stage / TEMPLATE_FOLDER, True, templates, dirs_exist_ok=True)
