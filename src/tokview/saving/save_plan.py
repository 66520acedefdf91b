"""What a save does to the files that are in its folder already."""

import filecmp
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import SaveError, TokviewError
from tokview.core.file_names import (
    ADDED_TOKENS_FILE,
    CONFIG_FILE,
    PROCESSOR_CONFIG,
    PROCESSOR_TEMPLATE,
    SPECIAL_TOKENS_FILE,
    TOKENIZER_FILE,
    names_aside,
    template_paths,
)
from tokview.core.files import json_object
from tokview.core.report import Outline, Report
from tokview.diffing.differences import id_changes
from tokview.formats.hf import reloading
from tokview.formats.hf.origin import origin_folder
from tokview.formats.hf.side_files import is_earlier_version, stale_side_files
from tokview.saving.commit import is_same_file

_CONFIGS = (CONFIG_FILE, SPECIAL_TOKENS_FILE, ADDED_TOKENS_FILE)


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
        lines += [other for other in (self.other_tokenizer, self.other_model) if other]
        return Outline(f"A save to {shown_path(self.path)}", lines)


def shown_path(path: Path) -> Path:
    """Relative where possible, so that a notebook's output is the same on every machine."""
    here = Path.cwd()
    return path.relative_to(here) if path.is_relative_to(here) else path


def staged_files(stage: Path) -> list[str]:
    return sorted(path.relative_to(stage).as_posix() for path in stage.rglob("*") if path.is_file())


def plan_save(
    snapshot: Snapshot, stage: Path, folder: Path, outdated: Sequence[str], *, is_other: bool
) -> SavePlan:
    """`is_other` says that the folder's files are not an earlier version of the staged ones."""
    source = _source_in(folder, snapshot)
    if (
        source
        and (stage / source).is_file()
        and filecmp.cmp(stage / source, folder / source, shallow=False)
    ):
        (stage / source).unlink()
    present = [name for name in staged_files(stage) if os.path.lexists(folder / name)]
    if blocking := [name for name in present if (folder / name).is_dir()]:
        raise SaveError(f"Nothing was saved, because {folder / blocking[0]} is a folder.")
    aside = [*_somebody_elses(snapshot, stage, folder, present), *_stale(snapshot, stage, folder)]
    aside += outdated
    if is_other:
        aside += [name for name in present if not is_same_file(stage / name, folder / name)]
    if source in (*present, *aside):
        raise SaveError(
            f"Nothing was saved, because {source} would no longer fit the tokenizer in {folder}, "
            "and tokview never changes the file that it has opened. Choose another folder."
        )
    return SavePlan(
        folder,
        [name for name in present if name not in aside],
        names_aside(folder, sorted(set(aside))),
    )


def _source_in(folder: Path, snapshot: Snapshot) -> str | None:
    """The name of the file of another format that it was opened from, if that lies here."""
    path = snapshot.source.path if snapshot.source else None
    is_here = path is not None and path.is_file() and path.parent.resolve() == folder.resolve()
    return path.name if path and is_here else None


def _somebody_elses(snapshot: Snapshot, stage: Path, folder: Path, present: list[str]) -> list[str]:
    """Files that only share a name with ours, such as a word list called vocab.txt."""
    if any((folder / name).exists() for name in (CONFIG_FILE, TOKENIZER_FILE)):
        # These describe the tokenizer that is being replaced.
        described = (*_CONFIGS, TOKENIZER_FILE, PROCESSOR_TEMPLATE)
        endings = (".jinja", PROCESSOR_CONFIG)
        present = [n for n in present if n not in described and not n.endswith(endings)]
    if snapshot.state.pipeline is None and folder == origin_folder(snapshot):
        return []  # It was loaded from these very files.
    files = (name for name in present if (folder / name).is_file())
    return [name for name in files if not is_earlier_version(snapshot, folder / name, stage / name)]


def _stale(snapshot: Snapshot, stage: Path, folder: Path) -> list[str]:
    """Files that are not rewritten, and with which a loader would get another tokenizer."""

    def is_left(name: str) -> bool:
        return (folder / name).is_file() and not (stage / name).exists()

    templates = (p.relative_to(folder).as_posix() for p in template_paths(folder).values())
    stale = [*filter(is_left, templates), *stale_side_files(snapshot, stage, folder)]
    if is_left(ADDED_TOKENS_FILE):
        ids = json_object(folder / ADDED_TOKENS_FILE)
        if not ids.items() <= snapshot.state.added_ids.items():
            stale.append(ADDED_TOKENS_FILE)
    if is_left(TOKENIZER_FILE) and not _has_same_ids(snapshot, folder):
        stale.append(TOKENIZER_FILE)
    return stale


def _has_same_ids(snapshot: Snapshot, folder: Path) -> bool:
    """A slow tokenizer writes no tokenizer.json, but its fast twin would load the one there."""
    try:
        theirs = reloading.reload_file(folder / TOKENIZER_FILE, snapshot)
    except TokviewError:
        return False
    ends = [(state.layout.prefix, state.layout.suffix) for state in (snapshot.state, theirs.state)]
    return ends[0] == ends[1] and not id_changes(snapshot, theirs)
