"""One tokenizer's lock, history and subscribers. Every read and write goes through here."""

import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from tokview.backends.driver import Care, Driver
from tokview.backends.snapshot import Snapshot
from tokview.checks.rule import Subject
from tokview.core.errors import EditError
from tokview.core.progress import Progress
from tokview.core.writes import Write
from tokview.edits.edit import Edit
from tokview.formats.hf.loading import LoadOptions
from tokview.formats.hf.processor_files import templates_of
from tokview.model.files.home import Home
from tokview.saving.job import Job
from tokview.saving.model_files import rows_past_base
from tokview.saving.save import SaveReport, preview, save
from tokview.saving.save_plan import SavePlan
from tokview.session.attached import Attached
from tokview.session.history import Entry, Saved, history_of
from tokview.session.outside import outside_entry
from tokview.session.step import Outcome
from tokview.session.transaction import Move, Recording, make, move_across, move_for_edit


class Session:
    def __init__(self, driver: Driver, expected: Snapshot | None = None) -> None:
        """`expected` is what a tokenizer that tokview has made itself should be."""
        self.driver = driver
        self.lock = threading.RLock()
        self.history = history_of(driver, expected)
        self.attached = Attached(self.history, driver.folder if driver.is_local else None)
        self._announced = self.history.revision, self._stamp("keystroke")
        self._subscribers: list[weakref.WeakMethod[Callable[[], None]]] = []

    def subscribe(self, method: Callable[[], None]) -> None:
        self._subscribers = [
            *(ref for ref in self._subscribers if ref()),
            weakref.WeakMethod(method),
        ]

    def unsubscribe(self, method: Callable[[], None]) -> None:
        self._subscribers = [ref for ref in self._subscribers if ref() not in (None, method)]

    def _stamp(self, care: Care) -> object:
        return self.attached.stamp(care), self.history.replaced_folder

    def _announce(self, care: Care = "keystroke") -> None:
        """Tells the subscribers, if there is news. After an interrupt the next read does that."""
        last, facts = self._announced, self._stamp(care)
        if last == (self.history.revision, facts):
            return
        if last[0] == self.history.revision:  # Only the model or a folder changed, outside tokview.
            self.history.revision += 1
        try:
            self._announced = self.history.revision, facts  # First, as subscribers read too.
            for ref in self._subscribers:
                if method := ref():
                    method()
        except KeyboardInterrupt:
            self._announced = last
            raise

    def attach(self, model: Any, options: LoadOptions) -> None:
        with self.lock:
            self.read("cell")
            self.attached.attach(model, options)
            self.history.revision += 1
            self._announce()

    def note_copied_from(self, original: "Session") -> None:
        """A pruned copy has no files of its own, and its save takes what it can from those."""
        history, theirs = self.history, original.history
        history.copied_from = theirs.copied_from or theirs.current.without_caches()
        history.first_sight = theirs.first_sight
        history.home = history.owners_read_at = theirs.home

    def find_checkpoint(self) -> None:
        """Reads all that there is to know of a model's files. That alone is no news."""
        with self.lock:
            self.read("cell")
            self.attached.look_beside_tokenizer()
            if files := self.attached.checkpoint:
                files.fetch()
                self._announced = self._announced[0], self._stamp("keystroke")
            self.attached.read_own_vocabulary()

    def subject(self) -> Subject:
        """What the checks look at."""
        with self.lock:
            self.find_checkpoint()
            snapshot, history, attached = self.read(), self.history, self.attached
            return Subject(
                snapshot,
                history.start.state,
                saved=history.saved.state if history.saved else None,
                opened=self.driver.folder,
                has_processor=attached.processor is not None,
                processor_templates=templates_of(attached.processor),
                model=attached.model,
                checkpoint=attached.checkpoint,
                checkpoint_is_named=history.checkpoint_is_named,
                model_facts=attached.facts(),
                changed_rows=attached.rows.changed(snapshot.state),
                row_status=attached.rows.status,
                own_settings=history.own_settings,
                own_ids=attached.ids_set_outside(),
            )

    def read(self, care: Care = "exact") -> Snapshot:
        """The tokenizer as it is now. A change that somebody else made enters the history."""
        with self.lock:
            history, last = self.history, self.history.current
            now = self.driver.read(last, care)
            if now.state != last.state:
                done = [*history.done, outside_entry(last, now)]
                history.moved_to(now, done, ()).commit()
            elif now.state.leftovers != last.state.leftovers:
                history.moved_to(now, history.done, history.undone).commit()
            else:
                history.current = last.with_object_of(now)
            self._announce(care)
            return history.current

    def apply(self, edit: Edit, is_fix: bool = False) -> Outcome:
        """An edit that changes nothing leaves no step."""
        history = self.history

        def record(after: Snapshot, entry: Entry) -> Write:
            return history.moved_to(after, [*history.done, entry], ())

        with self.lock:
            self.read().require("edit", EditError)
            move = move_for_edit(self.driver, history, self.attached, edit, is_fix=is_fix)
            step = move.step if move.step.changed else None
            if step:
                self.attached.rows.note_learned(history.current.state, move.plan.state)
                self._make(move, record)
            return Outcome(step, list(move.plan.ids), [*move.plan.notes], [*move.plan.remarks])

    def undo(self, force: bool) -> Outcome:
        history = self.history

        def record(after: Snapshot, entry: Entry) -> Write:
            return history.moved_to(after, history.done[:-1], [*history.undone, entry])

        with self.lock:
            self.read().require("edit", EditError)
            move = self._cross("undo", history.done, record, force)
        note = f"Undid a change that tokview did not make ({move.step}). Redo brings it back."
        return Outcome(move.step, [], [note] if move.step.outside else list(move.plan.notes))

    def redo(self, force: bool) -> Outcome:
        history = self.history

        def record(after: Snapshot, entry: Entry) -> Write:
            return history.moved_to(after, [*history.done, entry], history.undone[:-1])

        with self.lock:
            self.read().require("edit", EditError)
            move = self._cross("redo", history.undone, record, force)
        return Outcome(move.step, [], list(move.plan.notes))

    def _cross(self, verb: str, stack: Sequence[Entry], record: Recording, force: bool) -> Move:
        if not stack:
            raise EditError(f"There is nothing to {verb}.")
        move = move_across(self.driver, self.history, stack[-1], force=force)
        self._make(move, record)
        return move

    def _make(self, move: Move, record: Recording) -> None:
        make(self.driver, self.history, move, record)
        self.attached.rows.remember_synced()
        self._announce()

    def preview_save(self, path: Any, *, generic: bool, with_model: bool) -> SavePlan:
        with self.lock:
            job = self._save_job(self.read(), generic, with_model)
        return preview(job, path)

    def save(self, path: Any, *, generic: bool, with_model: bool, progress: Progress) -> SaveReport:
        with self.lock:
            snapshot, history, attached = self.read(), self.history, self.attached
            report, receipts = save(self._save_job(snapshot, generic, with_model), path, progress)
            edits = attached.checkpoint.unsaved if attached.checkpoint else {}
            history.saved = Saved(snapshot.state, history.leftover_steps, edits, receipts.tokenizer)
            if attached.model is not None and not report.model_unsaved:
                history.saved_model_steps = attached.model_steps
                if with_model or history.replaced_folder:
                    history.saved_weights = receipts.weights
            history.revision += 1
            self._announce("exact")
            return report

    def _save_job(self, snapshot: Snapshot, generic: bool, with_model: bool) -> Job:
        history, attached, driver, state = self.history, self.attached, self.driver, snapshot.state
        attached.look_beside_tokenizer()
        if with_model:
            self.find_checkpoint()
        changed = attached.rows.changed(state)
        if with_model and attached.model is not None:
            changed = sorted({*changed, *rows_past_base(attached.model, state.span)})
        facts = attached.facts()
        repository = None if driver.is_local else snapshot.origin
        return Job(
            snapshot,
            history.past,
            generic=generic or history.needs_generic_class,
            is_edited=history.is_unsaved,
            is_bare=driver.subject is not driver.tok,
            opened=Home(driver.folder, repository) if driver.folder else None,
            processor=attached.processor,
            model=attached.model,
            home=history.home if attached.model is not None else None,
            checkpoint=attached.checkpoint,
            gaps=attached.find_gaps(facts, state) if facts else None,
            changed_rows=changed,
            is_model_unsaved=attached.model is not None and attached.is_model_unsaved,
            with_model=with_model,
        )
