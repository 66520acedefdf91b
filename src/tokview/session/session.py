"""One tokenizer's lock, history and subscribers. Every read and write goes through here."""

import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tokview.backends.driver import Care, Driver
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import EditError
from tokview.core.writes import Write
from tokview.edits.base import Edit
from tokview.model.reading import ModelFacts, check_model, model_facts
from tokview.saving.occupant import other_tokenizer
from tokview.saving.plan import SavePlan
from tokview.saving.save import Progress, SaveReport, preview, save
from tokview.session.history import Entry, Saved, history_of
from tokview.session.outside import outside_entry
from tokview.session.processor import templates_of
from tokview.session.step import Outcome
from tokview.session.transaction import Move, Recording, make, move_across, move_for_edit

_PROCESSOR_CHANGED = (
    "An edit also changed the processor, whose own files are not the tokenizer's. Until "
    "processor.save_pretrained() writes them too, a processor loaded from here will not work."
)


class Session:
    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.lock = threading.RLock()
        self.history = history_of(driver)
        self.model: Any = self.history.model()
        self._announced = self.history.revision, self._model_facts()
        self._subscribers: list[weakref.WeakMethod[Callable[[], None]]] = []

    def subscribe(self, method: Callable[[], None]) -> None:
        self._subscribers = [
            *(ref for ref in self._subscribers if ref()),
            weakref.WeakMethod(method),
        ]

    def unsubscribe(self, method: Callable[[], None]) -> None:
        self._subscribers = [ref for ref in self._subscribers if ref() not in (None, method)]

    def _model_facts(self) -> ModelFacts | None:
        return None if self.model is None else model_facts(self.model)

    def _announce(self) -> None:
        """Tells the subscribers, if there is news. After an interrupt the next read does that."""
        last, facts = self._announced, self._model_facts()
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

    def attach(self, model: Any) -> None:
        check_model(model)
        with self.lock:
            self.model, self.history.model = model, weakref.ref(model)
            self.history.revision += 1
            self._announce()

    def note_processor(self, processor: Any) -> None:
        with suppress(TypeError):  # A holder with no weak references, which no real processor is.
            self.history.processor = weakref.ref(processor)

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
            self._announce()
            return history.current

    def apply(self, edit: Edit) -> Outcome:
        """An edit that changes nothing leaves no step."""
        history = self.history

        def record(after: Snapshot, entry: Entry) -> Write:
            return history.moved_to(after, [*history.done, entry], ())

        with self.lock:
            self.read().require("edit", EditError)
            move = move_for_edit(self.driver, history, self.model, edit)
            step = move.step if move.step.changed else None
            if step:
                self._make(move, record)
            return Outcome(step, list(move.plan.ids), [*move.plan.notes], [*move.plan.remarks])

    def undo(self) -> Outcome:
        history = self.history

        def record(after: Snapshot, entry: Entry) -> Write:
            return history.moved_to(after, history.done[:-1], [*history.undone, entry])

        with self.lock:
            self.read().require("edit", EditError)
            move = self._cross("undo", history.done, record)
        note = f"Undid a change that tokview did not make ({move.step}). Redo brings it back."
        return Outcome(move.step, [], [note] if move.step.outside else list(move.plan.notes))

    def redo(self) -> Outcome:
        history = self.history

        def record(after: Snapshot, entry: Entry) -> Write:
            return history.moved_to(after, [*history.done, entry], history.undone[:-1])

        with self.lock:
            self.read().require("edit", EditError)
            move = self._cross("redo", history.undone, record)
        return Outcome(move.step, [], list(move.plan.notes))

    def _cross(self, verb: str, stack: Sequence[Entry], record: Recording) -> Move:
        if not stack:
            raise EditError(f"There is nothing to {verb}.")
        move = move_across(self.driver, self.history, stack[-1])
        self._make(move, record)
        return move

    def _make(self, move: Move, record: Recording) -> None:
        make(self.driver, self.history, move, record)
        self._announce()

    def preview_save(self, path: Any, *, generic: bool) -> SavePlan:
        with self.lock:
            snapshot, past, saved = self.read(), self.history.past, self.history.saved
        plan = preview(snapshot, past, path, generic=generic)
        ours = [snapshot.state, past.start, *([saved.state] if saved else [])]
        return replace(plan, other_tokenizer=other_tokenizer(plan.path, snapshot, ours))

    def save(self, path: Any, *, generic: bool, progress: Progress) -> SaveReport:
        with self.lock:
            snapshot, history = self.read(), self.history
            theirs = templates_of(history.processor())
            report = save(
                snapshot, history.past, path, self.model, theirs, generic=generic, progress=progress
            )
            if any("processor" in entry.step.changed for entry in history.done):
                report.notes.insert(0, _PROCESSOR_CHANGED)
            history.saved = Saved(snapshot.state, history.leftover_steps, report.path)
            history.revision += 1
            self._announce()
            return report
