"""The calls that undo, replay and save the edits."""

from pathlib import Path
from typing import cast

from tokview.core.progress import Progress, check_progress, report_nothing
from tokview.diffing.diff import Diff
from tokview.diffing.differences import diff_snapshots
from tokview.formats.hf.origin import find_writable_origin
from tokview.saving.destination import PathLike
from tokview.saving.job import SaveOptions
from tokview.saving.save import SaveReport
from tokview.saving.save_plan import SavePlan
from tokview.session.script import write_script
from tokview.session.step import Step, Steps
from tokview.session.tokenizer_queries import lock_history
from tokview.workbench.workbench_base import WorkbenchBase


class HistoryCalls(WorkbenchBase):
    @property
    def history(self) -> list[Step]:
        """The steps in effect, oldest first, with those made outside tokview."""
        with lock_history(self._session) as history:
            return Steps(entry.step for entry in history.done)

    @property
    def undone(self) -> list[Step]:
        """The steps that `redo` would bring back, the next one first."""
        with lock_history(self._session) as history:
            return Steps(entry.step for entry in reversed(history.undone))

    def undo(self, *, force: bool = False) -> Step:
        """Takes back the last step, in the tokenizer, the processor and the model.

        Args:
            force: Goes past a model that was resized or retied outside tokview, and leaves its
                rows as they are.

        Returns:
            That step. If it was made outside tokview, there is also a warning.

        Raises:
            EditError: There is nothing to undo, or the model was resized or retied since.

        Example:
            >>> _ = bench.add("<audio>")
            >>> bench.undo()
            Add '<audio>'
        """
        return cast(Step, self._run_change(self._session.undo, force).step)

    def redo(self, *, force: bool = False) -> Step:
        """Brings back the step that was undone last.

        Args:
            force: As in `undo`.

        Returns:
            That step.

        Raises:
            EditError: Nothing was undone, or another change came since.

        Example:
            >>> _ = bench.add("<audio>"), bench.undo()
            >>> bench.redo()
            Add '<audio>'
        """
        return cast(Step, self._run_change(self._session.redo, force).step)

    def changes(self) -> Diff:
        """Lists what differs from the tokenizer as tokview first saw it.

        Returns:
            A `Diff`, which is falsy if nothing does.

        Example:
            >>> bench.rename("<|reserved_0|>", "<audio>")
            >>> bench.changes()["renamed"][0].after
            '<audio>'
        """
        return diff_snapshots(self._session.history.start.without_caches(), self._session.read())

    def to_code(self, *, standalone: bool = False) -> str:
        """Writes the history as a Python script.

        Args:
            standalone: The script opens what was opened here, by its name or by your variable,
                and so runs as it is. The Changes tab copies that.

        Returns:
            Code that repeats every step on a fresh tokenizer named `tok`. If a step synced the
            model, it also needs one named `model`.

        Example:
            >>> _ = bench.add("<audio>")
            >>> bench.to_code().splitlines()[-1]
            "bench.add(['<audio>'])"
        """
        with lock_history(self._session):
            return write_script(self._session, standalone=standalone)

    @property
    def origin(self) -> Path | None:
        """The local folder that it was loaded from. None for the hub's cache, or if unknown."""
        return find_writable_origin(self._session.read("cell"))

    def preview_save(
        self, path: PathLike, *, generic_class: bool = False, with_model: bool | None = None
    ) -> SavePlan:
        """Shows what `save` would do to the files in a folder, and writes nothing there.

        Args:
            path: The folder. It need not exist.
            generic_class: As in `save`.
            with_model: As in `save`.

        Returns:
            A `SavePlan` with the files that would be replaced, and those moved aside. Its
            `other_tokenizer` says so if the folder holds one that is not a version of this one.

        Raises:
            SaveError: The tokenizer cannot be saved, or not there.

        Example:
            >>> bench.preview_save("my-tokenizer").replaced
            []
        """
        return self._session.preview_save(path, SaveOptions(generic_class, with_model))

    def save(
        self,
        path: PathLike,
        *,
        generic_class: bool = False,
        with_model: bool | None = None,
        max_shard_size: int | str | None = None,
        progress: Progress | None = None,
    ) -> SaveReport:
        """Saves the tokenizer, reloads it and compares. Only then do the files move into `path`.

        A processor that was opened is saved whole. So are ids that a fix set in a model's configs.

        Args:
            path: The folder. It is made if need be, and files such as weights in it stay.
            generic_class: Saves it as a `PreTrainedTokenizerFast`, which loads tokenizer.json as
                it stands. That keeps edits which its own class would discard, but it lacks that
                class's own methods.
            with_model: Also saves the model or its adapter, in place of any that is in the folder,
                and compares its shapes, ids and changed rows with the files. Of a model that is
                only files, it rewrites the shards with new rows, and copies the others. Left out,
                only such a model is saved, and only into its own folder after a sync of its rows.
            max_shard_size: For a loaded model, as in its `save_pretrained`, such as "5GB".
            progress: A function of (stage, done, total), which is called as each stage begins.

        Returns:
            A `SaveReport` with the files written, and notes on what to do next.

        Raises:
            SaveError: The files would not load as this tokenizer, or could not be written. The
                folder is as it was.
            InputError: `progress` or `max_shard_size` cannot be used.

        Example:
            >>> "tokenizer.json" in bench.save("my-tokenizer").written
            True
        """
        check_progress(progress)
        options = SaveOptions(generic_class, with_model, max_shard_size)
        return self._session.save(path, options, progress or report_nothing)
