"""The model and the processor that go with a tokenizer. The model is loaded, or only files."""

import os
import weakref
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from tokview.backends.driver import Care
from tokview.core.plan import Key
from tokview.core.state import State
from tokview.formats.hf.loading import LoadOptions
from tokview.formats.hf.origin import is_hub_cache, sure_origin_folder
from tokview.formats.hf.processor_files import is_processor
from tokview.model.facts import ModelFacts
from tokview.model.files.checkpoint import Checkpoint, holds_model, token_names
from tokview.model.files.home import Home
from tokview.model.in_step import ModelGaps
from tokview.model.live.inspection import check_model, core_of, model_facts
from tokview.session.history import History
from tokview.session.model_rows import ModelRows
from tokview.session.step import Step


class Attached:
    def __init__(self, history: History, opened: Path | None) -> None:
        """`opened` is the folder that tokview itself has just loaded the tokenizer from."""
        self._history = history
        self.model: Any = history.model()
        self.processor: Any = None
        self.note_processor(history.processor())
        if opened and holds_model(opened) and history.checkpoint is None:
            history.checkpoint, history.checkpoint_is_named = Checkpoint(opened.resolve()), True
            self.rows.take_owners(history.checkpoint.facts().rows)
            history.owners_read_at = history.checkpoint.stamp

    def attach(self, model: Any, options: LoadOptions) -> None:
        history = self._history
        if isinstance(model, str | os.PathLike):
            files, known = Checkpoint.open(model, options), history.checkpoint
            is_known = known is not None and known.folder == files.folder
            history.checkpoint = known if is_known else files
            if self.model is not None or not is_known:
                history.owners = history.owners_read_at = history.home = None
            self.model, history.model, history.checkpoint_is_named = None, lambda: None, True
            return
        check_model(model)
        is_known = self.model is not None and core_of(self.model) is core_of(model)
        self.model, history.model = model, weakref.ref(model)
        if not is_known:
            history.home, history.owners_read_at, history.saved_weights = Home.of(model), None, None
            facts = model_facts(model)
            history.model_values = facts.values
            self.rows.take_owners(facts.rows)
            # A folder may be overwritten later. The hub's files can wait until they are needed.
            if history.home and not history.home.repository:
                history.home.remember_files()
                self.read_own_vocabulary()

    def read_own_vocabulary(self) -> None:
        """Finds out which tokens the model was trained with. That may need the network."""
        history, files = self._history, self.checkpoint
        if files and history.owners_read_at != files.stamp:
            self.rows.take_owners(files.facts().rows)
            if files.has_weights:
                self.rows.read_owners(files.home)
            history.owners_read_at = files.stamp
        elif self.model is not None and history.home and history.owners_read_at is None:
            self.rows.read_owners(history.home)
            history.owners_read_at = history.home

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

    @property
    def rows(self) -> ModelRows:
        return ModelRows(self._history, self.model)

    def find_gaps(self, facts: ModelFacts, state: State) -> ModelGaps:
        """Holds the model, as `facts()` gave it, against a state of the tokenizer."""
        return ModelGaps(facts, state, self.rows.status(state))

    def ids_set_outside(self) -> set[Key]:
        """Those in the loaded model's configs that the user has changed since it was attached."""
        if self.model is None:
            return set()
        then, now = self._history.model_values, model_facts(self.model).values
        synced = {key for entry in self.rows.entries() for key in getattr(entry.model, "ids", ())}
        return {key for key in now if now[key] != then.get(key)} - synced

    @property
    def model_steps(self) -> list[Step]:
        return [entry.step for entry in self.rows.entries()]

    @property
    def is_model_unsaved(self) -> bool:
        weights = self._history.saved_weights
        is_replaced = weights is not None and not weights.is_intact()
        return is_replaced or self.model_steps != self._history.saved_model_steps
