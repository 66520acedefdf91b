"""The model and the processor that go with a tokenizer. The model is loaded, or only files."""

import os
import weakref
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from tokview.backends.driver import Care
from tokview.core.errors import InputError
from tokview.core.state import State
from tokview.formats.loading import LoadOptions
from tokview.formats.origin import is_hub_cache, sure_origin_folder
from tokview.formats.processor_files import is_processor
from tokview.model.checkpoint import Checkpoint, holds_model, token_names
from tokview.model.facts import ModelFacts
from tokview.model.reading import check_model, core_of, model_facts
from tokview.model.rows import untrained_scores, weights_of
from tokview.model.tables import fingerprints
from tokview.model.writing import ModelTarget
from tokview.session.history import Entry, History
from tokview.vocab.slots import free_slots, is_placeholder


class Attached:
    def __init__(self, history: History, opened: Path | None) -> None:
        """`opened` is the folder that tokview itself has just loaded the tokenizer from."""
        self._history = history
        self.model: Any = history.model()
        self.processor: Any = None
        self.note_processor(history.processor())
        if opened and holds_model(opened) and history.checkpoint is None:
            history.checkpoint, history.checkpoint_is_named = Checkpoint(opened.resolve()), True

    def attach(self, model: Any, options: LoadOptions) -> None:
        history = self._history
        if isinstance(model, str | os.PathLike):
            files, known = Checkpoint.open(model, options), history.checkpoint
            history.checkpoint = known if known and known.folder == files.folder else files
            self.model, history.model, history.checkpoint_is_named = None, lambda: None, True
        else:
            check_model(model)
            self.model, history.model = model, weakref.ref(model)

    def note_processor(self, holder: Any) -> None:
        with suppress(TypeError):  # A holder with no weak references, which no real processor is.
            self._history.processor = weakref.ref(holder)
        if is_processor(holder):
            self.processor = holder

    def look_beside_tokenizer(self) -> None:
        """Finding an object's folder takes a moment, so it waits until something needs it."""
        history = self._history
        if history.checkpoint or self.model is not None:
            return
        places = (place for place in history.current.places if not is_hub_cache(place))
        if any(map(holds_model, places)):
            folder = sure_origin_folder(history.current)
            if folder and holds_model(folder) and not is_hub_cache(folder):
                history.checkpoint = Checkpoint(folder.resolve())

    @property
    def checkpoint(self) -> Checkpoint | None:
        """A loaded model takes its place."""
        return self._history.checkpoint if self.model is None else None

    def stamp(self, care: Care) -> object:
        """Differs once the model or its files have changed."""
        if self.model is not None:
            return model_facts(self.model)
        if self.checkpoint and care in ("cell", "exact"):
            self.checkpoint.refresh()
        return self.checkpoint.stamp if self.checkpoint else None

    def facts(self) -> ModelFacts | None:
        if self.model is not None:
            facts = model_facts(self.model)
        elif self.checkpoint:
            facts = self.checkpoint.facts()
        else:
            return None
        if self.processor is not None:
            facts = replace(facts, processor_tokens=token_names(vars(self.processor)))
        return replace(facts, former_names=self._history.former_names)

    def model_entries(self) -> list[Entry]:
        """The steps that changed this very model, or the one that it wraps."""
        core = None if self.model is None else core_of(self.model)
        return [
            entry
            for entry in self._history.done
            if isinstance(entry.model, ModelTarget) and (own := entry.model.model()) is not None
            if core_of(own) is core
        ]

    @property
    def is_model_unsaved(self) -> bool:
        return [entry.step for entry in self.model_entries()] != self._history.saved_model_steps

    def started_rows(self) -> set[int]:
        return {id_ for entry in self.model_entries() for id_ in entry.started_rows}

    def new_ids(self, state: State) -> list[int]:
        """Tokens that were added, learned or put into a slot since tokview first saw it."""
        start = self._history.start.state
        added = [
            id_
            for id_, token in state.added.items()
            if (was := start.token(id_)) != token.text and (was is None or is_placeholder(was))
        ]
        return sorted([*added, *self._learned_ids(state)])

    def _learned_ids(self, state: State) -> list[int]:
        later = range(self._history.start.state.span, state.base.span)
        return [id_ for id_ in later if id_ not in state.added and state.token(id_) is not None]

    def changed_rows(self, state: State) -> list[int]:
        return sorted({*self.started_rows(), *self.new_ids(state)})

    def note_learned(self, old: State, new: State) -> None:
        """Training may come before a sync, and must then not be undone by it."""
        ids = [id_ for id_ in range(old.span, new.base.span) if id_ not in new.added]
        self._history.rows_when_learned |= self._fingerprints(ids)

    def unstarted_rows(self, state: State) -> list[int]:
        """Those of learned tokens that are still the spare rows that they were."""
        was = self._history.rows_when_learned
        now = self._fingerprints([id_ for id_ in was if state.base.token(id_) is not None])
        return [id_ for id_ in now if now[id_] == was[id_] and id_ not in state.added]

    def _fingerprints(self, ids: list[int]) -> dict[int, int]:
        if ids and self.model is not None:
            with suppress(InputError):  # Rows that cannot be read are left as they are.
                inputs = weights_of(self.model)[0]
                ids = [id_ for id_ in ids if id_ < len(inputs)]
                return dict(zip(ids, fingerprints(inputs[ids]).tolist(), strict=True))
        return {}

    def blank_rows(self, state: State) -> Sequence[int]:
        started = self.started_rows()
        if ids := [id_ for id_ in self.new_ids(state) if id_ not in started]:
            with suppress(InputError):  # Rows that cannot be read are left as they are.
                inputs = weights_of(self.model)[0]
                blank = untrained_scores(inputs, state, free_slots(state), ids)
                # A model that lacks rows for some learned tokens was trained with none of them.
                learned = [id_ for id_ in self._learned_ids(state) if id_ not in started]
                spare = [id_ for id_ in learned if id_ < len(inputs) <= learned[-1]]
                return sorted({*blank, *spare, *self.unstarted_rows(state)})
        return ()
