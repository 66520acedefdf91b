"""Plans what a save does to the files that are in its folder already."""

import filecmp
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import SaveError, TokviewError
from tokview.core.file_names import (
    ADDED_TOKENS_FILE,
    TOKENIZER_FILE,
    choose_backup_names,
    find_template_files,
)
from tokview.core.files import read_json_or_empty
from tokview.core.report import Outline, Report
from tokview.diffing.differences import find_id_changes
from tokview.formats.hf import reloading
from tokview.formats.hf.side_files import find_stale_side_files
from tokview.saving.occupant import Occupant


@dataclass(frozen=True, repr=False)
class SavePlan(Report):
    """What a save would do in a folder. File names are relative to `path`."""

    path: Path
    #: Files that are there, and get new content.
    replaced: list[str]
    #: Files that are kept under a name that no loader reads, with that name.
    set_aside: dict[str, str]
    #: Says so if the folder holds a tokenizer that is not an earlier version of this one.
    other_tokenizer: str | None = None
    #: The same for its model, if one is saved. With either, files are moved aside, not replaced.
    other_model: str | None = None

    def _outline(self) -> Outline:
        lines = [f"replaces {', '.join(self.replaced) or 'nothing'}"]
        lines += [f"moves {name} aside to {kept}" for name, kept in self.set_aside.items()]
        lines += [sentence for sentence in (self.other_tokenizer, self.other_model) if sentence]
        return Outline(f"A save to {shorten_path(self.path)}", lines)


def shorten_path(path: Path) -> Path:
    """Makes a path relative if it can, so that a notebook's output is alike on every machine."""
    here = Path.cwd()
    return path.relative_to(here) if path.is_relative_to(here) else path


def list_files(stage: Path) -> list[str]:
    """Lists the files in a folder and its subfolders, by their relative names."""
    return sorted(path.relative_to(stage).as_posix() for path in stage.rglob("*") if path.is_file())


def plan_save(
    snapshot: Snapshot, stage: Path, folder: Path, outdated: Sequence[str], occupant: Occupant
) -> SavePlan:
    """Sorts the folder's files into those that the staged ones replace, and those moved aside.

    `outdated` are files that are known to go aside. A staged file that is only a copy of the one
    that the tokenizer was opened from is taken out of the stage.
    """
    source = _find_source_file(snapshot, folder)
    if source and (stage / source).is_file():
        is_copy = filecmp.cmp(stage / source, folder / source, shallow=False)
        if is_copy:
            (stage / source).unlink()
    present = [name for name in list_files(stage) if os.path.lexists(folder / name)]
    for name in present:
        if (folder / name).is_dir():
            raise SaveError(f"Nothing was saved, because {folder / name} is a folder.")
    aside = occupant.find_foreign_files(snapshot, stage, folder, present)
    aside.update(_find_stale_files(snapshot, stage, folder))
    aside.update(outdated)
    if source in present or source in aside:
        raise SaveError(
            f"Nothing was saved, because {source} would no longer fit the tokenizer in {folder}, "
            "and tokview never changes the file that it has opened. Choose another folder."
        )
    replaced = [name for name in present if name not in aside]
    return SavePlan(folder, replaced, choose_backup_names(folder, sorted(aside)))


def _find_source_file(snapshot: Snapshot, folder: Path) -> str | None:
    """Gives the name of the file of another format that was opened, if it lies in this folder."""
    path = snapshot.foreign_file.path if snapshot.foreign_file else None
    if path is not None and path.is_file() and path.parent.resolve() == folder.resolve():
        return path.name
    return None


def _find_stale_files(snapshot: Snapshot, stage: Path, folder: Path) -> list[str]:
    """Finds files that are not rewritten, and with which a loader would get another tokenizer."""

    def is_left(name: str) -> bool:
        return (folder / name).is_file() and not (stage / name).exists()

    templates = [
        path.relative_to(folder).as_posix() for path in find_template_files(folder).values()
    ]
    stale = [name for name in templates if is_left(name)]
    stale += find_stale_side_files(snapshot, stage, folder)
    if is_left(ADDED_TOKENS_FILE):
        ids = read_json_or_empty(folder / ADDED_TOKENS_FILE)
        are_all_ours = ids.items() <= snapshot.state.added_ids.items()
        if not are_all_ours:
            stale.append(ADDED_TOKENS_FILE)
    # A slow tokenizer writes no tokenizer.json, but its fast class would load the one there.
    if is_left(TOKENIZER_FILE) and not _has_same_ids(snapshot, folder / TOKENIZER_FILE):
        stale.append(TOKENIZER_FILE)
    return stale


def _has_same_ids(snapshot: Snapshot, file: Path) -> bool:
    """Tells whether a tokenizer.json has the tokenizer's ids and affixes."""
    try:
        theirs = reloading.reload_file(file, snapshot)
    except TokviewError:
        return False
    our_affixes = snapshot.state.affixes
    their_affixes = theirs.state.affixes
    if our_affixes.prefix != their_affixes.prefix or our_affixes.suffix != their_affixes.suffix:
        return False
    return not find_id_changes(snapshot, theirs)
