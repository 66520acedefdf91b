"""Undoes a commit that did not finish. It deletes only files that the commit itself wrote.

Somebody may have saved the tokenizer or the model into the folder since. That part then stays as
they saved it, and its old files are moved aside.
"""

import inspect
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
    choose_backup_names,
)
from tokview.core.files import read_json_or_empty, read_stamp
from tokview.core.phrases import join_phrases
from tokview.formats.hf.weights_files import find_weights_files, is_weights_file
from tokview.saving.commit import (
    KEPT_FILE,
    MODEL_GUARDS,
    OLD_FOLDER,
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
    """Tells whether a commit into the folder has begun and not finished."""
    if is_marker(folder / CONFIG_FILE):
        return True
    has_journal = os.path.exists(folder / WORK_FOLDER / TOUCHED_FILE)
    return has_journal and any(_is_barred(folder, name) for name in MODEL_GUARDS)


def _is_barred(folder: Path, guard: str) -> bool:
    return is_marker(folder / guard) or _is_linked_to_config(folder, guard)


def _is_linked_to_config(folder: Path, guard: str) -> bool:
    """Tells whether the model's config and the tokenizer's are one file under two names.

    A commit whose journal has no stamps linked its markers, so a later save writes into both.
    """
    with suppress(OSError):
        return (folder / guard).samefile(folder / CONFIG_FILE)
    return False


def roll_back(folder: Path) -> bool:
    """Undoes an unfinished commit and drops its journal. Returns whether there was one.

    It is safe to interrupt this and run it again.
    """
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
    delete(folder / WORK_FOLDER / OLD_FOLDER)
    (folder / WORK_FOLDER / TOUCHED_FILE).unlink(missing_ok=True)
    if moved:
        warn_user(
            f"{folder} was written to after a save into it was interrupted. The other version of "
            f"{join_phrases(moved)} is kept as {join_phrases(moved.values())}."
        )
    return interrupted


def warn_user(message: str) -> None:
    """Warns at the user's own line. Opening and saving each get here through other calls."""
    level = 1
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").split(".")[0] in ("tokview", "contextlib"):
        frame = frame.f_back
        level += 1
    warnings.warn(message, TokviewWarning, stacklevel=level)


class _Rollback:
    """The undoing of one commit, by its journal."""

    def __init__(self, folder: Path, touched: list[str]) -> None:
        work = folder / WORK_FOLDER
        if any(Path(name).name != name or name in ("", "..") for name in touched):
            raise SaveError(f"{work} names files outside {folder}, so tokview did not write it.")
        self._folder = folder
        self._old = work / OLD_FOLDER
        self._scratch = work / "restoring"
        self._touched = touched
        stamps = read_json_or_empty(work / WRITTEN_FILE) or self._infer_stamps()
        # A link to a folder comes back whole, and nothing is done where it points.
        links = tuple(f"{name}/" for name in touched if (self._old / name).is_symlink())
        self._stamps = {name: stamp for name, stamp in stamps.items() if not name.startswith(links)}
        names = {*self._stamps, *self._list_touched_files(self._old)}
        if any(map(is_weights_file, touched)):  # A later save may have named its weights otherwise.
            kept = read_json_or_empty(work / KEPT_FILE).get("weights", ())
            others = set(find_weights_files(folder)).difference(kept)
            names.update(name for name in others if not name.startswith(links))
        self._names = sorted(names)
        self._moved: dict[str, str] = {}

    def run(self, is_interrupted: bool) -> dict[str, str]:
        """Undoes the commit. Returns the files that it moved aside, with their new names."""
        if not is_interrupted and self._is_ours(CONFIG_FILE):
            return {}  # The commit's last step was made.
        self._separate_linked_configs()
        copies = [name for name in self._stamps if name.endswith(SET_ASIDE_SUFFIX)]
        for name in copies:
            if self._is_ours(name) and name not in self._list_touched_files(self._old):
                delete(self._folder / name)  # The journal has the file that it is a copy of.
        names = [name for name in self._names if name not in copies]
        model = [name for name in names if _is_model_file(name)]
        tokenizer = [name for name in names if not _is_model_file(name)]
        for part in (model, tokenizer):
            is_barred = any(is_marker(self._folder / name) for name in part)
            if is_barred or (is_interrupted and not any(map(self._is_later, part))):
                self._restore(part)
            else:
                self._leave_as_saved(part)
        self._remove_new_folders()
        flush(self._folder)
        return self._moved

    def _list_touched_files(self, root: Path) -> Iterator[str]:
        """Lists the files of the touched entries, in the folder or in the journal's copy of it."""
        for top in (*self._touched, CONFIG_FILE):
            paths = (root / top).rglob("*") if is_folder(root / top) else [root / top]
            for path in paths:
                if os.path.lexists(path) and not is_folder(path):
                    yield path.relative_to(root).as_posix()

    def _infer_stamps(self) -> dict[str, list[int]]:
        """Tells the commit's files by their age, for a journal that has no stamps.

        A save writes its files before its journal and its marker.
        """
        folder = self._folder
        latest = (folder / WORK_FOLDER / TOUCHED_FILE).stat().st_mtime_ns
        if is_marker(folder / CONFIG_FILE):
            latest = max(latest, (folder / CONFIG_FILE).stat().st_mtime_ns)
        stamps = {}
        for name in self._list_touched_files(folder):
            if (folder / name).lstat().st_mtime_ns <= latest:
                stamps[name] = read_stamp(folder / name)
        return stamps

    def _is_ours(self, name: str) -> bool:
        """Tells whether a file is one that the commit wrote."""
        path = self._folder / name
        return is_marker(path) or read_stamp(path) == self._stamps.get(name)

    def _is_changed(self, name: str) -> bool:
        """Tells whether a file differs from what it was before the commit."""
        return not is_same_file(self._old / name, self._folder / name)

    def _is_later(self, name: str) -> bool:
        """Tells whether somebody else wrote a file after the commit began."""
        path = self._folder / name
        return path.is_file() and not self._is_ours(name) and self._is_changed(name)

    def _separate_linked_configs(self) -> None:
        """Leaves a file with two names under the one that fits it, and a marker under the other."""
        for guard in MODEL_GUARDS:
            if _is_linked_to_config(self._folder, guard):
                is_tokenizer_config = "tokenizer_class" in read_json_or_empty(self._folder / guard)
                wrong_name = guard if is_tokenizer_config else CONFIG_FILE
                put_marker(self._folder / wrong_name, self._scratch)

    def _restore(self, part: list[str]) -> None:
        """Puts back the old files of the model or of the tokenizer, the configs last.

        What the commit did not get to change is left alone: that may be the step that failed.
        """
        changed = [name for name in part if self._is_changed(name)]
        weights = [name for name in changed if is_weights_file(name)]
        if weights:
            bar_model(self._folder, self._touched, self._scratch)
            changed = [name for name in part if self._is_changed(name)]
        self._move_aside(self._folder, [name for name in changed if self._is_later(name)])
        for name in weights:
            delete(self._folder / name)
        configs = [name for name in changed if name in (*MODEL_GUARDS, CONFIG_FILE)]
        others = [name for name in changed if name not in configs]
        for name in (*others, *configs):
            self._put_back(name)

    def _leave_as_saved(self, part: list[str]) -> None:
        """Keeps a model or a tokenizer that was saved since, and moves its old files aside."""
        weights = [name for name in part if is_weights_file(name)]
        if any(map(self._is_later, weights)):
            for name in weights:
                if self._is_ours(name):
                    delete(self._folder / name)  # A loader may prefer it to the later weights.
        self._move_aside(self._old, [name for name in part if self._is_changed(name)])

    def _put_back(self, name: str) -> None:
        """Makes a file what it was before the commit, or deletes it if it was not there."""
        old = self._old / name
        target = self._folder / name
        if is_folder(target) or not os.path.lexists(old):
            delete(target)
        if os.path.lexists(old):
            delete(self._scratch)
            duplicate(old, self._scratch)
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                os.replace(self._scratch, target)
            except PermissionError:
                # Windows cannot replace a file that is open. It is ours, so it may be rewritten.
                shutil.copyfile(old, target)

    def _move_aside(self, root: Path, names: list[str]) -> None:
        """Moves files from `root` into the folder, under names that no loader reads."""
        present = [name for name in names if os.path.lexists(root / name)]
        for name, kept in choose_backup_names(self._folder, present, taken=self._stamps).items():
            (self._folder / kept).parent.mkdir(parents=True, exist_ok=True)
            os.replace(root / name, self._folder / kept)
            self._moved[name] = kept

    def _remove_new_folders(self) -> None:
        """Removes the subfolders that the commit made, the innermost first."""
        parents: set[Path] = set()
        for name in self._stamps:
            parents.update(Path(name).parents[:-1])
        for parent in sorted(parents, reverse=True):
            if not os.path.lexists(self._old / parent):
                with suppress(OSError):  # Somebody else's file is in it.
                    (self._folder / parent).rmdir()


def _is_model_file(name: str) -> bool:
    return is_weights_file(name) or Path(name).name in MODEL_CONFIGS
