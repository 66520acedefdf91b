"""One tokenizer's lock, history and subscribers. Every read and write goes through here."""

import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from tokview.backends.driver import Care, Driver
from tokview.backends.snapshot import Snapshot
from tokview.checks.rule import Subject
from tokview.core.errors import EditError
from tokview.core.writes import Write
from tokview.edits.base import Edit
from tokview.formats.loading import LoadOptions
from tokview.formats.processor_files import templates_of
from tokview.saving.job import Job
from tokview.saving.occupant import other_tokenizer
from tokview.saving.plan import SavePlan
from tokview.saving.save import Progress, SaveReport, preview, save
from tokview.session.attached import Attached
from tokview.session.history import Entry, Saved, history_of
from tokview.session.outside import outside_entry
from tokview.session.step import Outcome
from tokview.session.transaction import Move, Recording, make, move_across, move_for_edit


class Session:
    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.lock = threading.RLock()
        self.history = history_of(driver)
        self.attached = Attached(self.history, driver.folder if driver.is_local else None)
        self._announced = self.history.revision, self.attached.stamp("keystroke")
        self._subscribers: list[weakref.WeakMethod[Callable[[], None]]] = []

    def subscribe(self, method: Callable[[], None]) -> None:
        self._subscribers = [
            *(ref for ref in self._subscribers if ref()),
            weakref.WeakMethod(method),
        ]

    def unsubscribe(self, method: Callable[[], None]) -> None:
        self._subscribers = [ref for ref in self._subscribers if ref() not in (None, method)]

    def _announce(self, care: Care = "keystroke") -> None:
        """Tells the subscribers, if there is news. After an interrupt the next read does that."""
        last, facts = self._announced, self.attached.stamp(care)
        if last == (self.history.revision, facts):
            return
        if last[0] == self.history.revision:  # Only the model changed, outside tokview.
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
            self.attached.attach(model, options)
            self.history.revision += 1
            self._announce()

    def find_checkpoint(self) -> None:
        """Reads all that there is to know of a model's files. That alone is no news."""
        with self.lock:
            self.read("cell")
            self.attached.look_beside_tokenizer()
            if files := self.attached.checkpoint:
                files.fetch()
                self._announced = self._announced[0], files.stamp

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
                changed_rows=attached.changed_rows(snapshot.state),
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
            else:  # The snapshot stays, for its twin and its search index.
                last.attributes, last.origin = now.attributes, now.origin
                last.patches, last.trie_words = now.patches, now.trie_words
            self._announce(care)
            return history.current

    def apply(self, edit: Edit) -> Outcome:
        """An edit that changes nothing leaves no step."""
        history = self.history

        def record(after: Snapshot, entry: Entry) -> Write:
            return history.moved_to(after, [*history.done, entry], ())

        with self.lock:
            self.read().require("edit", EditError)
            move = move_for_edit(self.driver, history, self.attached, edit)
            step = move.step if move.step.changed else None
            if step:
                self.attached.note_learned(history.current.state, move.plan.state)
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
        self._announce()

    def preview_save(self, path: Any, *, generic: bool, with_model: bool) -> SavePlan:
        with self.lock:
            snapshot, past, saved = self.read(), self.history.past, self.history.saved
            job = self._save_job(snapshot, generic, with_model)
        plan = preview(job, path)
        ours = [snapshot.state, past.start, *([saved.state] if saved else [])]
        return replace(plan, other_tokenizer=other_tokenizer(plan.path, snapshot, ours))

    def save(self, path: Any, *, generic: bool, with_model: bool, progress: Progress) -> SaveReport:
        with self.lock:
            snapshot, history = self.read(), self.history
            report = save(self._save_job(snapshot, generic, with_model), path, progress)
            history.saved = Saved(snapshot.state, history.leftover_steps, report.path)
            if not report.model_unsaved:
                history.saved_model_steps = [entry.step for entry in self.attached.model_entries()]
            history.revision += 1
            self._announce("exact")
            return report

    def _save_job(self, snapshot: Snapshot, generic: bool, with_model: bool) -> Job:
        history, attached = self.history, self.attached
        if with_model:
            self.find_checkpoint()
        return Job(
            snapshot,
            history.past,
            generic=generic or history.needs_generic_class,
            processor=attached.processor,
            model=attached.model,
            facts=attached.facts(),
            changed_rows=attached.changed_rows(snapshot.state),
            is_model_unsaved=attached.model is not None and attached.is_model_unsaved,
            with_model=with_model,
            checkpoint=attached.checkpoint,
            is_edited=history.is_unsaved,
        )
