"""Applies, undoes and notices changes. Every write to the user's object goes through here."""

import threading
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from tokview.backends.driver import BareDriver, Driver
from tokview.backends.library_errors import failing_as
from tokview.backends.snapshot import Snapshot
from tokview.compare.differences import differences
from tokview.compare.side_effects import Behaviour
from tokview.core.errors import EditError, InputError, StaleError
from tokview.core.phrases import joined
from tokview.core.state import State
from tokview.edits.base import Edit
from tokview.edits.sync_model import SyncModel
from tokview.model.reading import ModelFacts, check_model, model_facts
from tokview.model.writing import ModelChange
from tokview.saving.plan import SavePlan
from tokview.saving.reload_trial import check_kept_on_reload
from tokview.saving.save import Progress, SaveReport, preview, save
from tokview.session.history import Step, history_of
from tokview.session.processor import follow_edit, follow_travel, left_behind, templates_of

FROZEN_ROWS = (
    "The new or reset embedding rows are frozen, so training will not learn them. With LoRA, name "
    "the embeddings and the output head in modules_to_save, or use trainable_token_indices."
)
PROCESSOR_CHANGED = (
    "An edit also changed the processor, whose own files are not the tokenizer's. Until "
    "processor.save_pretrained() writes them too, a processor loaded from here will not work."
)


class Session:
    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.lock = threading.RLock()
        keep = driver.subject is not None and not isinstance(driver, BareDriver)
        with failing_as(InputError, "The tokenizer could not be read"):
            self.history = history_of(driver.subject, driver.read, keep=keep)
        self.model: Any = self.history.model()
        self._model_facts = self._read_model()
        self._subscribers: list[weakref.WeakMethod[Callable[[], None]]] = []

    def subscribe(self, method: Callable[[], None]) -> None:
        self._subscribers.append(weakref.WeakMethod(method))

    def unsubscribe(self, method: Callable[[], None]) -> None:
        self._subscribers = [ref for ref in self._subscribers if ref() not in (None, method)]

    @property
    def is_watched(self) -> bool:
        return any(ref() for ref in self._subscribers)

    def _announce(self) -> None:
        self.history.revision += 1
        self._model_facts = self._read_model()
        for ref in list(self._subscribers):
            if method := ref():
                method()

    def _read_model(self) -> ModelFacts | None:
        return None if self.model is None else model_facts(self.model)

    def attach(self, model: Any) -> None:
        check_model(model)
        with self.lock:
            self.model, self.history.model = model, weakref.ref(model)
            self._announce()

    def note_processor(self, processor: Any) -> None:
        with suppress(TypeError):  # A holder with no weak references, which no real processor is.
            self.history.processor = weakref.ref(processor)

    def look(self, *, glance: bool = False, exact: bool = False) -> Snapshot:
        """The tokenizer as it is now. A change that somebody else made enters the history."""
        with self.lock:
            history, last = self.history, self.history.current
            with failing_as(InputError, "The tokenizer could not be read"):
                now = self.driver.read(last, glance=glance, exact=exact)
            if now.state != last.state:
                sentences = differences(last, now, probes=False).sentences(most=3)
                what = joined(sentences) or _other_attributes(last.state, now.state)
                history.push(
                    Step(
                        f"Outside tokview: {what}",
                        None,
                        last.without_caches(),
                        now.without_caches(),
                    )
                )
            elif _leftovers(now.state) == _leftovers(last.state):
                last.attributes, last.origin = now.attributes, now.origin
                last.patches, last.trie_words = now.patches, now.trie_words
                if self._read_model() != self._model_facts:
                    self._announce()
                return last
            history.current = now
            self._announce()
            return now

    @contextmanager
    def at_revision(self, revision: int) -> Iterator[None]:
        """For a write that somebody decided on while looking at `revision`."""
        with self.lock:
            self.look()
            if revision != self.history.revision:
                raise StaleError(
                    "The tokenizer changed since this was shown, so nothing was done. "
                    "Look at it again, then retry."
                )
            yield

    def _editable(self) -> Snapshot:
        snapshot = self.look()
        if snapshot.read_only:
            raise EditError(snapshot.read_only)
        return snapshot

    def apply(self, edit: Edit) -> State:
        """All or nothing. An edit that changes nothing leaves no step."""
        with self.lock:
            before = self._editable()
            with failing_as(EditError, "The edit was not made"):
                wanted = edit.apply(before.state, before)
                changes = wanted != before.state or _leftovers(wanted) != _leftovers(before.state)
                processor = self.history.processor()
                following = follow_edit(processor, edit, before.state, wanted)
                behaviour = Behaviour(self.driver, before) if changes else None
                try:
                    after = self.driver.write(before, wanted) if changes else before
                    if behaviour:
                        behaviour.check_kept(after)
                    if changes and not edit.force:
                        check_kept_on_reload(before, after)
                    model_change, model_summary = self._sync_model(edit, after)
                except BaseException:
                    if changes:
                        self.driver.restore(before)
                    raise
            behind = left_behind(processor, before.state, after.state)
            if changes or model_change:
                summary = edit.describe(before.state, after.state)
                summary += f": {model_summary}" if model_summary else ""
                if following:
                    following.apply(processor)
                    summary += f", also in the processor's {joined(following.after)}"
                summary += f". {behind}" if behind else ""
                self.history.push(
                    Step(
                        summary,
                        edit,
                        before.without_caches(),
                        after.without_caches(),
                        model_change,
                        following,
                    )
                )
                self.history.current = after
                self._announce()
            if model_change and model_change.leaves_frozen_rows:
                warnings.warn(FROZEN_ROWS, stacklevel=3)
            if behind:
                warnings.warn(behind, stacklevel=3)
            return after.state

    def _sync_model(self, edit: Edit, snapshot: Snapshot) -> tuple[ModelChange | None, str]:
        sync = next((part for part in edit.parts() if isinstance(part, SyncModel)), None)
        change, summary = sync.plan(self.model, snapshot) if sync else (None, "")
        if change:
            change.swap()
        return change, summary

    def undo(self) -> Step:
        return self._travel("undo")

    def redo(self) -> Step:
        return self._travel("redo")

    def _travel(self, verb: str) -> Step:
        with self.lock, failing_as(EditError, f"Could not {verb}"):
            now = self._editable()
            history = self.history
            source, sink = history.done, history.undone
            if verb == "redo":
                source, sink = sink, source
            if not source:
                raise EditError(f"There is nothing to {verb}.")
            step = source[-1]
            target, leaving = (
                (step.before, step.after) if verb == "undo" else (step.after, step.before)
            )
            # A change made outside tokview, such as a new normalizer, may concern any text.
            behaviour = Behaviour(self.driver, now) if step.edit else None
            try:
                self.driver.restore(target, leaving)
                arrived = self.driver.read(target)
                if behaviour:
                    behaviour.check_kept(arrived)
                if step.model_change:
                    step.model_change.swap()
            except BaseException:
                self.driver.restore(now)
                raise
            if step.edit and (processor := history.processor()) is not None:
                follow_travel(
                    processor,
                    step.processor_change,
                    leaving.state,
                    target.state,
                    undo=verb == "undo",
                )
            history.current = arrived
            sink.append(source.pop())
            self._announce()
            return step

    def preview_save(self, path: Any, *, generic: bool) -> SavePlan:
        return preview(self.look(), self.history.start.state, path, generic=generic)

    def save(self, path: Any, *, generic: bool, progress: Progress = lambda _: None) -> SaveReport:
        with self.lock:
            snapshot, start = self.look(exact=True), self.history.start.state
            theirs = templates_of(self.history.processor())
            report = save(
                snapshot, start, path, self.model, theirs, generic=generic, progress=progress
            )
            if any(step.processor_change for step in self.history.done):
                report.notes.insert(0, PROCESSOR_CHANGED)
            self.history.saved = snapshot.state, report.path
            self._announce()
            return report


def _leftovers(state: State) -> tuple[Any, Any]:
    return state.truncation, state.padding


def _other_attributes(old: State, new: State) -> str:
    names = [
        name
        for name in {**old.options, **new.options}
        if old.options.get(name) != new.options.get(name)
    ]
    return f"{joined(names) or 'the way that it is stored'} changed"
