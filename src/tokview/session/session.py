"""One tokenizer's lock, history and subscribers. Every read and write goes through here."""

import threading
import weakref
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from tokview.backends.driver import Care, Driver
from tokview.backends.snapshot import Snapshot
from tokview.checks.rule import Subject
from tokview.core.errors import EditError, SaveError
from tokview.core.progress import Progress
from tokview.core.state import State
from tokview.core.writes import Write
from tokview.edits.edit import Edit
from tokview.formats.hf.loading import LoadOptions
from tokview.formats.hf.processor_files import read_processor_templates
from tokview.model.files.home import ModelFolder
from tokview.model.files.surgery import has_rows_of_folder
from tokview.model.in_step import RowStatus
from tokview.model.weights import read_weights
from tokview.saving.destination import resolve_folder
from tokview.saving.job import SaveOptions, SaveRequest
from tokview.saving.model_files import find_rows_past_base
from tokview.saving.save import SaveReport, preview_save, save
from tokview.saving.save_plan import SavePlan
from tokview.session.attached import Attached
from tokview.session.history import HistoryEntry, LastSave, find_or_start_history
from tokview.session.outside import make_outside_entry
from tokview.session.step import Outcome
from tokview.session.transaction import (
    PreparedStep,
    RecordStep,
    commit_step,
    prepare_edit,
    prepare_undo_or_redo,
)


class _News(NamedTuple):
    """What the subscribers were last told of."""

    revision: int
    #: Of what can change without a step: the model, its files and the last save's folder.
    stamp: object


class Session:
    """One live tokenizer with its history, and the model and processor that go with it."""

    def __init__(self, driver: Driver, expected: Snapshot | None = None) -> None:
        """Reads the tokenizer. `expected` is what one that tokview has made should be."""
        self.driver = driver
        #: The path or hub name by which tokview opened it, with the options.
        self.opened_by: tuple[str, LoadOptions] | None = None
        self.lock = threading.RLock()
        self.history = find_or_start_history(driver, expected)
        self.attached = Attached(self.history, driver.folder if driver.is_local else None)
        self._announced = _News(self.history.revision, self._take_stamp("keystroke"))
        self._subscribers: list[weakref.WeakMethod[Callable[[], None]]] = []

    def subscribe(self, method: Callable[[], None]) -> None:
        """Calls a bound method after each change, without keeping its object alive."""
        self._subscribers = [
            *(ref for ref in self._subscribers if ref()),
            weakref.WeakMethod(method),
        ]

    def unsubscribe(self, method: Callable[[], None]) -> None:
        self._subscribers = [ref for ref in self._subscribers if ref() not in (None, method)]

    def _take_stamp(self, care: Care) -> object:
        return self.attached.take_stamp(care), self.history.replaced_folder

    def _announce(self, care: Care = "keystroke") -> None:
        """Tells the subscribers, if there is news. After an interrupt the next read does that."""
        last = self._announced
        stamp = self._take_stamp(care)
        if last.revision == self.history.revision:
            if last.stamp == stamp:
                return
            self.history.revision += 1  # Only the model or a folder changed, outside tokview.
        try:
            self._announced = _News(self.history.revision, stamp)  # First: subscribers read too.
            for ref in self._subscribers:
                if method := ref():
                    method()
        except KeyboardInterrupt:
            self._announced = last
            raise

    def attach(self, model: Any, options: LoadOptions) -> None:
        """Attaches a loaded model, or the files of one by their folder or hub name."""
        with self.lock:
            self.read("cell")
            self.attached.attach(model, options)
            self.history.revision += 1
            self._announce()

    def note_copied_from(self, tokenizer_of: "Session", model_of: "Session") -> None:
        """Ties a copy to its originals, from whose files a save takes what it can."""
        history = self.history
        theirs = tokenizer_of.history
        history.copied_from = theirs.copied_from or theirs.current.without_caches()
        history.copied_generic = theirs.needs_generic_class
        history.first_sight = theirs.first_sight
        history.home = model_of.history.home
        history.owners_read_at = history.home  # The tokenizer in that folder has the old ids.

    def find_checkpoint(self) -> None:
        """Reads all that there is to know of a model's files. That alone is no news."""
        with self.lock:
            self.read("cell")
            self.attached.look_beside_tokenizer()
            if files := self.attached.checkpoint:
                files.fetch()
                self._announced = self._announced._replace(stamp=self._take_stamp("keystroke"))
            self.attached.read_own_vocabulary()

    def subject(self, *, is_quick: bool = False) -> Subject:
        """Gathers what the checks look at. For a quick check, it opens nothing new."""
        with self.lock:
            if not is_quick:
                self.find_checkpoint()
            snapshot = self.read("cell" if is_quick else "exact")
            history = self.history
            attached = self.attached
            return Subject(
                snapshot,
                history.start.state,
                saved=history.saved.state if history.saved else None,
                opened=self.driver.folder,
                folder_without_vocabulary=self.driver.folder_without_vocabulary,
                has_processor=attached.processor is not None,
                processor_templates=read_processor_templates(attached.processor),
                model=attached.model,
                checkpoint=attached.checkpoint,
                checkpoint_is_named=history.checkpoint_is_named,
                model_facts=attached.facts(),
                is_from_hub=attached.is_from_hub,
                read_weights=cache(partial(read_weights, attached.model, attached.checkpoint)),
                changed_rows=attached.rows.find_changed(snapshot.state),
                row_status=_cache_by_state(attached.rows.compute_status),
                own_settings=history.own_settings,
                own_ids=attached.find_ids_set_outside(),
            )

    def read(self, care: Care = "exact") -> Snapshot:
        """Gives the tokenizer as it is now. A change that somebody else made becomes a step."""
        with self.lock:
            history = self.history
            last = history.current
            now = self.driver.read(last, care)
            if now.state != last.state:
                done = [*history.done, make_outside_entry(last, now)]
                history.move_to(now, done, ()).commit()
            elif now.state.leftovers != last.state.leftovers:
                history.move_to(now, history.done, history.undone).commit()
            else:
                history.current = last.with_object_of(now)
            self._announce(care)
            return history.current

    def apply(self, edit: Edit, is_fix: bool = False) -> Outcome:
        """Makes an edit. One that changes nothing leaves no step."""
        history = self.history

        def record(after: Snapshot, entry: HistoryEntry) -> Write:
            return history.move_to(after, [*history.done, entry], ())

        with self.lock:
            self.read().require("edit", EditError)
            prepared = prepare_edit(self.driver, history, self.attached, edit, is_fix=is_fix)
            plan = prepared.plan
            step = prepared.step if prepared.step.changed else None
            if step:
                self.attached.rows.note_learned(history.current.state, plan.state, plan.donor)
                self._commit(prepared, record)
            return Outcome(step, list(plan.ids), list(plan.notes), list(plan.remarks))

    def undo(self, force: bool) -> Outcome:
        """Takes back the last step. With `force`, rows that no longer fit are left as they are."""
        history = self.history

        def record(after: Snapshot, entry: HistoryEntry) -> Write:
            return history.move_to(after, history.done[:-1], [*history.undone, entry])

        with self.lock:
            self.read().require("edit", EditError)
            undone = self._cross("undo", history.done, record, force)
        if undone.step.outside:
            note = f"Undid a change that tokview did not make ({undone.step}). Redo brings it back."
            return Outcome(undone.step, [], [note])
        return Outcome(undone.step, [], list(undone.plan.notes))

    def redo(self, force: bool) -> Outcome:
        """Makes the last step that was undone again. `force` is as for `undo`."""
        history = self.history

        def record(after: Snapshot, entry: HistoryEntry) -> Write:
            return history.move_to(after, [*history.done, entry], history.undone[:-1])

        with self.lock:
            self.read().require("edit", EditError)
            redone = self._cross("redo", history.undone, record, force)
        return Outcome(redone.step, [], list(redone.plan.notes))

    def _cross(
        self, verb: str, stack: Sequence[HistoryEntry], record: RecordStep, force: bool
    ) -> PreparedStep:
        """Undoes or redoes the entry on top of a stack."""
        if not stack:
            raise EditError(f"There is nothing to {verb}.")
        prepared = prepare_undo_or_redo(self.driver, self.history, stack[-1], force=force)
        self._commit(prepared, record)
        return prepared

    def _commit(self, prepared: PreparedStep, record: RecordStep) -> None:
        commit_step(self.driver, self.history, prepared, record)
        self.attached.rows.remember_synced()
        self._announce()

    def preview_save(self, path: Any, options: SaveOptions) -> SavePlan:
        """Works out what a save would do. The lock is held only while the job is gathered."""
        with self.lock:
            job = self._make_save_job(path, options)
        return preview_save(job)

    def save(self, path: Any, options: SaveOptions, progress: Progress) -> SaveReport:
        """Saves to a folder, and records in the history what is saved now."""
        with self.lock:
            history = self.history
            attached = self.attached
            job = self._make_save_job(path, options)
            report, receipts = save(job, progress)
            files = attached.checkpoint
            edits = files.unsaved if files else {}
            if job.stored_model and job.stored_model.is_in_place:
                job.stored_model.files.note_saved_in_place()
            history.saved = LastSave(
                job.snapshot.state, history.leftover_steps, edits, receipts.tokenizer
            )
            if attached.with_rows is not None and not report.model_unsaved:
                history.saved_model_steps = attached.model_steps
                if job.with_model or history.replaced_folder:
                    history.saved_weights = receipts.weights
            history.revision += 1
            self._announce("exact")
            return report

    def _make_save_job(self, path: Any, options: SaveOptions) -> SaveRequest:
        """Gathers all that a save needs to know."""
        options.check()
        snapshot = self.read()
        snapshot.require("save", SaveError)
        folder = resolve_folder(path)
        history = self.history
        attached = self.attached
        driver = self.driver
        state = snapshot.state
        attached.look_beside_tokenizer()
        with_model = options.with_model
        if with_model is None:
            files = attached.checkpoint
            with_model = files is not None and has_rows_of_folder(files, folder)
        if with_model:
            self.find_checkpoint()
            if attached.rows.may_lack_starts(state) and not attached.explain_no_rows():
                attached.load_rows()
        changed = attached.rows.find_changed(state)
        if with_model and attached.model is not None:
            changed = sorted({*changed, *find_rows_past_base(attached.model, state.span)})
        facts = attached.facts()
        gaps = attached.find_gaps(facts, state) if facts else None
        files = attached.checkpoint
        concerns_files = files is not None and (with_model or files.folder == folder)
        if files and concerns_files and gaps and gaps.token_fault and attached.has_lost_rows:
            raise SaveError(
                f"Nothing was saved, because the weights in {files.name} have changed since your "
                "sync, whose rows were then dropped. Sync it first, with the same arguments."
            )
        repository = None if driver.is_local else snapshot.origin
        return SaveRequest(
            snapshot,
            history.past,
            folder,
            generic=options.generic or history.needs_generic_class,
            is_edited=history.is_unsaved,
            is_bare=driver.subject is not driver.tok,
            opened=ModelFolder(driver.folder, repository) if driver.folder else None,
            processor=attached.processor,
            model=attached.model,
            home=history.home if attached.model is not None else None,
            checkpoint=attached.checkpoint,
            gaps=gaps,
            changed_rows=changed,
            is_model_unsaved=attached.is_model_unsaved,
            saved_weights=history.saved_weights,
            with_model=with_model,
            max_shard_size=options.max_shard_size,
        )


def _cache_by_state(compute: Callable[[State], RowStatus]) -> Callable[[State], RowStatus]:
    """Computes each state's row status once. States have no hash, so they are kept in a list."""
    known: list[tuple[State, RowStatus]] = []

    def get_status(state: State) -> RowStatus:
        for known_state, status in known:
            if known_state is state or known_state == state:
                return status
        status = compute(state)
        known.append((state, status))
        return status

    return get_status
