"""Undoes a commit that did not finish. It deletes only files that the commit itself wrote.

Somebody may have saved the tokenizer or the model into the folder since. That part then stays as
they saved it, and its old files are moved aside.
"""

import json
import os
import shutil
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tokview.core.errors import SaveError, TokviewWarning
from tokview.core.file_names import (
    CONFIG_FILE,
    MODEL_CONFIGS,
    SET_ASIDE_SUFFIX,
    names_aside,
)
from tokview.core.files import json_object, stamp_of
from tokview.core.phrases import joined
from tokview.formats.hf.weights_files import is_weights_file, weights_files
from tokview.saving.commit import (
    MODEL_GUARDS,
    TOUCHED_FILE,
    WORK_FOLDER,
    WRITTEN_FILE,
    bar_model,
    delete,
    duplicate,
    flush,
    is_folder,
    is_marker,
    is_same_file,
    put_marker,
)


def is_interrupted(folder: Path) -> bool:
    if is_marker(folder / CONFIG_FILE):
        return True
    has_journal = os.path.exists(folder / WORK_FOLDER / TOUCHED_FILE)
    return has_journal and any(_is_barred(folder, name) for name in MODEL_GUARDS)


def _is_barred(folder: Path, guard: str) -> bool:
    return is_marker(folder / guard) or _shares_a_marker(folder, guard)


def _shares_a_marker(folder: Path, guard: str) -> bool:
    """A journal without stamps has one marker under both names, so a later save writes both."""
    with suppress(OSError):
        return (folder / guard).samefile(folder / CONFIG_FILE)
    return False


def roll_back(folder: Path) -> bool:
    """Undoes an unfinished commit and drops its journal. Safe to interrupt and run again."""
    interrupted = is_interrupted(folder)
    moved: dict[str, str] = {}
    try:
        touched = json.loads((folder / WORK_FOLDER / TOUCHED_FILE).read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        if interrupted:  # Otherwise the commit had not begun.
            raise SaveError(
                f"Could not restore the interrupted save in {folder}: {error}"
            ) from None
    else:
        moved = _Rollback(folder, touched).run(interrupted)
    delete(folder / WORK_FOLDER / "old")
    (folder / WORK_FOLDER / TOUCHED_FILE).unlink(missing_ok=True)
    if moved:
        message = (
            f"{folder} was written to after a save into it was interrupted. The other version of "
            f"{joined(moved)} is kept as {joined(moved.values())}."
        )
        warnings.warn(message, TokviewWarning, stacklevel=2)
    return interrupted


class _Rollback:
    def __init__(self, folder: Path, touched: list[str]) -> None:
        work = folder / WORK_FOLDER
        if any(Path(name).name != name or name in ("", "..") for name in touched):
            raise SaveError(f"{work} names files outside {folder}, so tokview did not write it.")
        self._folder, self._old, self._scratch = folder, work / "old", work / "restoring"
        self._touched = touched
        self._stamps = json_object(work / WRITTEN_FILE) or self._stamps_by_age()
        # A link to a folder comes back whole, and nothing is done where it points.
        links = tuple(f"{name}/" for name in touched if (self._old / name).is_symlink())
        self._stamps = {n: stamp for n, stamp in self._stamps.items() if not n.startswith(links)}
        names = {*self._stamps, *self._files_in(self._old)}
        if any(map(is_weights_file, touched)):  # A later save may have named its weights otherwise.
            names.update(name for name in weights_files(folder) if not name.startswith(links))
        self._names = sorted(names)
        self._moved: dict[str, str] = {}

    def _files_in(self, root: Path) -> Iterator[str]:
        for top in (*self._touched, CONFIG_FILE):
            paths = (root / top).rglob("*") if is_folder(root / top) else [root / top]
            for path in paths:
                if os.path.lexists(path) and not is_folder(path):
                    yield path.relative_to(root).as_posix()

    def _stamps_by_age(self) -> dict[str, list[int]]:
        """For a journal that has none. A save writes its files before its journal and marker."""
        folder = self._folder
        last = [folder / WORK_FOLDER / TOUCHED_FILE, *filter(is_marker, [folder / CONFIG_FILE])]
        limit = max(path.stat().st_mtime_ns for path in last)
        names = (n for n in self._files_in(folder) if (folder / n).lstat().st_mtime_ns <= limit)
        return {name: stamp_of(folder / name) for name in names}

    def run(self, is_interrupted: bool) -> dict[str, str]:
        """Returns the files that it moved aside, with their new names."""
        if not is_interrupted and self._is_ours(CONFIG_FILE):
            return {}  # The commit's last step was made.
        self._part_shared_markers()
        copies = [name for name in self._stamps if name.endswith(SET_ASIDE_SUFFIX)]
        for name in filter(self._is_ours, copies):
            if name not in self._files_in(self._old):
                delete(self._folder / name)  # The journal has the file that it is a copy of.
        names = [name for name in self._names if name not in copies]
        model = [name for name in names if _is_the_models(name)]
        tokenizer = [name for name in names if not _is_the_models(name)]
        for part in (model, tokenizer):
            is_barred = any(is_marker(self._folder / name) for name in part)
            if is_barred or (is_interrupted and not any(map(self._is_later, part))):
                self._restore(part)
            else:
                self._leave_as_saved(part)
        self._remove_new_folders()
        flush(self._folder)
        return self._moved

    def _is_ours(self, name: str) -> bool:
        path = self._folder / name
        return is_marker(path) or stamp_of(path) == self._stamps.get(name)

    def _differs(self, name: str) -> bool:
        return not is_same_file(self._old / name, self._folder / name)

    def _is_later(self, name: str) -> bool:
        """Whether somebody wrote it after the commit began."""
        path = self._folder / name
        return path.is_file() and not self._is_ours(name) and self._differs(name)

    def _part_shared_markers(self) -> None:
        for guard in MODEL_GUARDS:
            if _shares_a_marker(self._folder, guard):
                is_tokenizers = "tokenizer_class" in json_object(self._folder / guard)
                put_marker(self._folder / (guard if is_tokenizers else CONFIG_FILE), self._scratch)

    def _restore(self, part: list[str]) -> None:
        """Leaves alone what the commit did not get to change: that may be the step that failed."""
        changed = [name for name in part if self._differs(name)]
        weights = [name for name in changed if is_weights_file(name)]
        if weights:
            bar_model(self._folder, self._touched, self._scratch)
            changed = [name for name in part if self._differs(name)]
        self._move_aside(self._folder, list(filter(self._is_later, changed)))
        for name in weights:
            delete(self._folder / name)
        for name in sorted(changed, key=lambda name: name in (*MODEL_GUARDS, CONFIG_FILE)):
            self._put_back(name)

    def _leave_as_saved(self, part: list[str]) -> None:
        weights = [name for name in part if is_weights_file(name)]
        if any(map(self._is_later, weights)):
            for name in filter(self._is_ours, weights):
                delete(self._folder / name)  # A loader may prefer it to the later weights.
        self._move_aside(self._old, [name for name in part if self._differs(name)])

    def _put_back(self, name: str) -> None:
        old, target = self._old / name, self._folder / name
        if is_folder(target) or not os.path.lexists(old):
            delete(target)
        if os.path.lexists(old):
            delete(self._scratch)
            duplicate(old, self._scratch)
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                os.replace(self._scratch, target)
            except PermissionError:
                # Windows, if a reader has opened it since. It is ours, so it may be rewritten.
                shutil.copyfile(old, target)

    def _move_aside(self, source: Path, names: list[str]) -> None:
        present = [name for name in names if os.path.lexists(source / name)]
        for name, kept in names_aside(self._folder, present, taken=self._stamps).items():
            (self._folder / kept).parent.mkdir(parents=True, exist_ok=True)
            os.replace(source / name, self._folder / kept)
            self._moved[name] = kept

    def _remove_new_folders(self) -> None:
        parents = {parent for name in self._stamps for parent in Path(name).parents[:-1]}
        for parent in sorted(parents, reverse=True):
            if not os.path.lexists(self._old / parent):
                with suppress(OSError):  # Somebody else's file is in it.
                    (self._folder / parent).rmdir()


def _is_the_models(name: str) -> bool:
    return is_weights_file(name) or Path(name).name in MODEL_CONFIGS
