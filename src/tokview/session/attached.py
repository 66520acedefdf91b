"""The model and the processor that go with a tokenizer. The model is loaded, or only files."""

import os
import weakref
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from tokview.backends.driver import Care
from tokview.core.errors import EditError
from tokview.core.plan import Key
from tokview.core.row_map import RowMap
from tokview.core.state import State
from tokview.formats.hf.loading import LoadOptions
from tokview.formats.hf.origin import find_sure_origin, is_hub_cache
from tokview.formats.hf.processor_files import is_processor
from tokview.model.configs import Configs
from tokview.model.facts import NO_MODEL, ModelFacts
from tokview.model.files.checkpoint import Checkpoint, find_processor_tokens, holds_model
from tokview.model.files.home import ModelFolder
from tokview.model.files.surgery import (
    FilesTarget,
    copy_checkpoint,
    explain_no_rows,
    load_rows,
    read_whole_configs,
)
from tokview.model.in_step import ModelGaps
from tokview.model.live.copying import copy_model
from tokview.model.live.inspection import check_model, get_core, read_configs, read_model_facts
from tokview.session.history import History
from tokview.session.model_rows import ModelRows
from tokview.session.step import Step


class Attached:
    """Keeps the model and the processor alive, which the history must not, and reads them."""

    def __init__(self, history: History, opened: Path | None) -> None:
        """Takes over what the history knows. `opened` is the folder that tokview has just read."""
        self._history = history
        self.model: Any = history.model()
        self.processor: Any = None
        self.note_processor(history.processor())
        if opened and holds_model(opened) and history.checkpoint is None:
            history.checkpoint = Checkpoint(opened.resolve())
            history.checkpoint_is_named = True
            self.rows.assume_owners(history.checkpoint.facts().rows)
            history.owners_read_at = history.checkpoint.stamp

    def attach(self, model: Any, options: LoadOptions) -> None:
        """Attaches a loaded model, or the files of one by their folder or hub name."""
        if isinstance(model, str | os.PathLike):
            self._attach_files(Checkpoint.open(model, options))
        elif isinstance(model, Checkpoint):  # A copy, whose rows are those of this tokenizer.
            self._attach_files(model)
            self.rows.assume_owners(model.facts().rows)
        else:
            self._attach_loaded(model)

    def _attach_files(self, files: Checkpoint) -> None:
        history = self._history
        is_known = history.checkpoint is not None and history.checkpoint.folder == files.folder
        if not is_known:  # The known one may have edits that are not saved.
            history.checkpoint = files
        if self.model is not None or not is_known:
            assert history.checkpoint is not None
            if self.model is not None and not files.is_copy:
                history.checkpoint.rows = None
            history.owners = None
            history.owners_read_at = None
            history.home = None
        self.model = None
        history.model = lambda: None
        history.checkpoint_is_named = True

    def _attach_loaded(self, model: Any) -> None:
        check_model(model)
        history = self._history
        is_known = self.model is not None and get_core(self.model) is get_core(model)
        self.model = model
        history.model = weakref.ref(model)
        if is_known:
            return
        history.home = ModelFolder.find_for(model)
        history.owners_read_at = None
        history.saved_weights = None
        facts = read_model_facts(model)
        history.model_values = facts.values
        self.rows.assume_owners(facts.rows)
        # A folder may be overwritten later. The hub's files can wait until they are needed.
        if history.home and not history.home.repository:
            history.home.remember_files()
            self.read_own_vocabulary()

    def read_own_vocabulary(self) -> None:
        """Finds out which tokens the model was trained with. That may need the network."""
        history = self._history
        files = self.checkpoint
        # Once the rows are loaded, the history knows more of them than the folder does.
        if files and not files.rows and history.owners_read_at != files.stamp:
            self.rows.assume_owners(files.facts().rows)
            if files.has_weights:
                self.rows.read_owners(files.home)
            history.owners_read_at = files.stamp
        elif self.model is not None and history.home and history.owners_read_at is None:
            self.rows.read_owners(history.home)
            history.owners_read_at = history.home

    def note_processor(self, holder: Any) -> None:
        """Remembers the object that holds the tokenizer, such as a processor."""
        with suppress(TypeError):  # A holder with no weak references, which no real processor is.
            self._history.processor = weakref.ref(holder)
        if is_processor(holder):
            self.processor = holder

    def look_beside_tokenizer(self) -> None:
        """Takes the model files in a tokenizer object's own folder, if no model is known.

        Finding that folder takes a moment, so it waits until something needs it.
        """
        history = self._history
        if history.checkpoint or self.model is not None:
            return
        places = (place for place in history.current.places if not is_hub_cache(place))
        if any(map(holds_model, places)):
            folder = find_sure_origin(history.current)
            if folder and holds_model(folder) and not is_hub_cache(folder):
                history.checkpoint = Checkpoint(folder.resolve())

    @property
    def checkpoint(self) -> Checkpoint | None:
        """The model's files. None if a loaded model takes their place."""
        return self._history.checkpoint if self.model is None else None

    @property
    def is_from_hub(self) -> bool:
        """Whether the model is one that was published, or was loaded from such a one."""
        home = self.checkpoint.home if self.checkpoint else self._history.home
        return home is not None and (bool(home.repository) or is_hub_cache(home.folder))

    @property
    def with_rows(self) -> Any:
        """The loaded model, or else the one that holds the loaded rows of the files, or None."""
        files = self.checkpoint
        return files.rows.hollow.model if files and files.rows else self.model

    def explain_no_rows(self) -> str | None:
        """Says why there are no rows to read. None if a loaded model or its files have them."""
        if self.model is not None:
            return None
        # Files that only lie beside a tokenizer object may be those of a model in memory.
        if self.checkpoint is None or not self._history.checkpoint_is_named:
            return NO_MODEL
        return explain_no_rows(self.checkpoint)

    def load_rows(self) -> Any:
        """Gives `with_rows`, after reading the rows of the files if need be."""
        if reason := self.explain_no_rows():
            raise EditError(reason)
        if self.with_rows is None:
            history = self._history
            assert self.checkpoint is not None
            self.checkpoint.fetch()
            self.read_own_vocabulary()
            load_rows(self.checkpoint)
            history.saved_model_steps = []
            history.saved_weights = None
            self.rows.note_learned(history.start.state, history.current.state)
        return self.with_rows

    def read_configs(self) -> Configs:
        """Gives the configs of a model that has rows to read."""
        return read_whole_configs(self.checkpoint) if self.checkpoint else read_configs(self.model)

    def copy_model(self, row_map: RowMap, ids: Mapping[Key, Any]) -> Any:
        """Applies a map of rows and these ids to a copy of the model, or of its `Checkpoint`."""
        if self.checkpoint:
            return copy_checkpoint(self.checkpoint, row_map, ids)
        return copy_model(self.model, row_map, ids)

    def take_stamp(self, care: Care) -> object:
        """Gives a value that differs once the model or its files have changed."""
        if self.model is not None:
            return read_model_facts(self.model)
        if self.checkpoint and care in ("cell", "exact"):
            self.checkpoint.refresh()
        return self.checkpoint.stamp if self.checkpoint else None

    def facts(self) -> ModelFacts | None:
        """Gives the model's facts, with the processor's tokens and the history's renames."""
        if self.model is not None:
            facts = read_model_facts(self.model)
        elif self.checkpoint:
            facts = replace(self.checkpoint.facts(), why_no_rows=self.explain_no_rows())
        else:
            return None
        if self.processor is not None:
            facts = replace(facts, processor_tokens=find_processor_tokens(vars(self.processor)))
        return replace(facts, former_names=self._history.former_names)

    @property
    def rows(self) -> ModelRows:
        return ModelRows(self._history, self.with_rows)

    def find_gaps(self, facts: ModelFacts, state: State) -> ModelGaps:
        """Holds the model, as `facts()` gave it, against a state of the tokenizer."""
        return ModelGaps(facts, state, self.rows.compute_status(state))

    def find_ids_set_outside(self) -> set[Key]:
        """Finds the ids in the loaded model's configs that the user has set since attaching it."""
        if self.model is None:
            return set()
        then = self._history.model_values
        now = read_model_facts(self.model).values
        changed = {key for key in now if now[key] != then.get(key)}
        for entry in self.rows.list_entries():
            changed.difference_update(getattr(entry.model, "ids", ()))
        return changed

    @property
    def model_steps(self) -> list[Step]:
        """The steps that changed the loaded model, or the rows of the files."""
        return [entry.step for entry in self.rows.list_entries()]

    @property
    def has_lost_rows(self) -> bool:
        """Whether a sync's rows were dropped, because the weights have changed on disk since."""
        entries = set(self._history.done).difference(self.rows.list_entries())
        targets = [entry.model for entry in entries if isinstance(entry.model, FilesTarget)]
        return any(target.rows and target.checkpoint is self.checkpoint for target in targets)

    @property
    def is_model_unsaved(self) -> bool:
        """Whether the model has changed since its last save, or the saved files have."""
        if self.with_rows is None:
            return False
        receipt = self._history.saved_weights
        if receipt is not None and not receipt.is_intact():
            return True
        return self.model_steps != self._history.saved_model_steps
