"""The steps taken on one tokenizer."""

import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from tokview.backends.driver import Driver
from tokview.backends.snapshot import Snapshot
from tokview.backends.snapshot_delta import SnapshotDelta
from tokview.core.plan import Key, chain_renames, reverse_renames
from tokview.core.state import State
from tokview.core.writes import Write, prepare_entries
from tokview.diffing.change import TEXT_STAGES
from tokview.formats.hf.file_state import InitialFiles
from tokview.model.files.checkpoint import Checkpoint
from tokview.model.files.home import ModelFolder
from tokview.model.files.surgery import FilesTarget
from tokview.model.live.donor import DonorRows
from tokview.model.live.patching import ModelTarget
from tokview.saving.job import Provenance
from tokview.saving.receipt import Receipt
from tokview.session.processor import ProcessorChange
from tokview.session.row_owners import FirstOwners
from tokview.session.step import Step


@dataclass(frozen=True, eq=False)
class HistoryEntry:
    """A step, with what it takes to cross it: backwards if it is done, forwards if it is undone."""

    step: Step
    tokenizer: SnapshotDelta
    #: Those that crossing it makes. So for a step that is done, they go from new name to old.
    renames: Mapping[str, str] = field(default_factory=dict)
    processor: ProcessorChange | None = None
    model: ModelTarget | FilesTarget | None = None
    #: Whether its code calls `sync_model`, even if that had nothing to do.
    needs_model: bool = False
    #: Whether it changed the backend's truncation or padding.
    changes_leftovers: bool = False
    #: The embedding rows that it gave to a token, with that token.
    row_owners: Mapping[int, str] = field(default_factory=dict)
    needs_generic_class: bool = False
    clears_leftovers: bool = False
    #: What the user chose in it. A check's fix chooses nothing.
    own_settings: frozenset[str] = frozenset()
    #: Trained rows for the tokens that it took from another fine-tune.
    donor: DonorRows | None = None

    @property
    def model_target(self) -> ModelTarget | None:
        """What crossing it does to a loaded model, or to the loaded rows of a model's files."""
        return self.model.rows if isinstance(self.model, FilesTarget) else self.model


class LastSave(NamedTuple):
    """What the last save wrote."""

    state: State
    leftover_steps: list[Step]
    #: The ids in a checkpoint's configs that went with it.
    config_edits: Mapping[Key, Any]
    receipt: Receipt


@dataclass
class History:
    """The steps of one tokenizer, and what is known of its model and its saves.

    It holds no reference to the tokenizer, model or processor, so it keeps none alive.
    """

    start: Snapshot
    current: Snapshot
    first_sight: InitialFiles
    done: tuple[HistoryEntry, ...] = ()
    undone: tuple[HistoryEntry, ...] = ()
    revision: int = 0
    saved: LastSave | None = None
    #: Weak references.
    model: Callable[[], Any] = lambda: None
    processor: Callable[[], Any] = lambda: None
    #: The steps that the model had taken when its weights were last saved.
    saved_model_steps: list[Step] = field(default_factory=list)
    #: Fingerprints of the spare rows that learned tokens got, from the time of that edit.
    rows_when_learned: dict[int, int] = field(default_factory=dict)
    #: The first id of each step that learned tokens.
    first_learned_ids: set[int] = field(default_factory=set)
    #: Every id that a step has renamed, also if that was undone.
    renamed_ids: frozenset[int] = frozenset()
    #: The ids and names in the loaded model's configs when it was attached.
    model_values: Mapping[Key, Any] = field(default_factory=dict)
    #: Where the loaded model came from.
    home: ModelFolder | None = None
    #: Which token each of the model's rows was trained for.
    owners: FirstOwners | None = None
    #: The version of a model's files whose tokenizer `owners` has seen.
    owners_read_at: object = None
    #: The weights as they were last saved.
    saved_weights: Receipt | None = None
    #: The tokenizer that this one is a copy of.
    copied_from: Snapshot | None = None
    #: That one needed the generic class.
    copied_generic: bool = False
    checkpoint: Checkpoint | None = None
    #: The user pointed at it. Otherwise it only lies where a tokenizer object was loaded from.
    checkpoint_is_named: bool = False

    def move_to(
        self, current: Snapshot, done: Sequence[HistoryEntry], undone: Sequence[HistoryEntry]
    ) -> Write:
        """Gives the write that sets the snapshot and both stacks at once, as a new revision."""
        renamed_ids = set(self.renamed_ids)
        for entry in (*done[-1:], *undone[-1:]):
            for name in entry.renames:
                if (id_ := current.state.id_of(name)) is not None:
                    renamed_ids.add(id_)
        fields = {
            "done": tuple(done),
            "undone": tuple(undone),
            "current": current,
            "revision": self.revision + 1,
            "renamed_ids": frozenset(renamed_ids),
        }
        return prepare_entries(vars(self), fields)

    def as_of(self, steps: int) -> Snapshot:
        """Gives the tokenizer as it was after that many of the steps."""
        if steps == 0:
            return self.start
        snapshot = self.current
        for entry in reversed(self.done[steps:]):
            snapshot = entry.tokenizer.earlier(snapshot)
        return snapshot

    @property
    def past(self) -> Provenance:
        """What a save needs to know of the history."""
        backwards: dict[str, str] = {}
        for entry in reversed(self.done):
            backwards = chain_renames(backwards, entry.renames)
        saved = [self.saved.state] if self.saved else []
        return Provenance(
            self.start.state,
            reverse_renames(backwards),
            self.renamed_ids,
            [self.current.state, *saved, self.start.state],
            self.clears_leftovers,
            self.copied_from,
            self.first_sight,
        )

    @property
    def former_names(self) -> dict[str, str]:
        """From each name that a token has had, and none has now, to its present one."""
        present: dict[str, str] = {}
        for entry in reversed(self.done):
            present |= {old: present.get(new, new) for new, old in entry.renames.items()}
        return {old: new for old, new in present.items() if old not in self.current.state.added_ids}

    @property
    def needs_generic_class(self) -> bool:
        """Whether it has stages, set here or before it was copied, that its class would drop."""
        start, now = self.start.state.pipeline, self.current.state.pipeline
        is_as_at_start = start and now and start.stages(TEXT_STAGES) == now.stages(TEXT_STAGES)
        is_set = any(entry.needs_generic_class for entry in self.done) and not is_as_at_start
        return is_set or self.copied_generic

    @property
    def clears_leftovers(self) -> bool:
        return any(entry.clears_leftovers for entry in self.done)

    @property
    def own_settings(self) -> frozenset[str]:
        """The roles, settings, stages and flags that the user has set in these steps."""
        return frozenset().union(*(entry.own_settings for entry in self.done))

    @property
    def leftover_steps(self) -> list[Step]:
        """The steps that changed the backend's truncation or padding.

        Any call changes those too, so only a step makes them unsaved.
        """
        return [entry.step for entry in self.done if entry.changes_leftovers]

    @property
    def replaced_folder(self) -> Path | None:
        """The folder of the last save, if its files are no longer the ones that it wrote."""
        if self.saved and not self.saved.receipt.is_intact():
            return self.saved.receipt.folder
        if self.saved_weights and not self.saved_weights.is_intact():
            return self.saved_weights.folder
        return None

    @property
    def is_unsaved(self) -> bool:
        """Whether the tokenizer differs from its last save, or with none, from its start."""
        if self.saved is None:
            return self.current.state != self.start.state or bool(self.leftover_steps)
        return (
            self.current.state != self.saved.state
            or self.leftover_steps != self.saved.leftover_steps
            or not self.saved.receipt.is_intact()
        )


#: By the identity of the user's object. As its attribute, a history would get pickled with it.
_HISTORIES: dict[int, History] = {}


def find_or_start_history(driver: Driver, expected: Snapshot | None) -> History:
    """Gives the history of a driver's tokenizer, which may last as long as that object."""
    key = id(driver.subject)
    if driver.keeps_history and key in _HISTORIES:
        return _HISTORIES[key]
    snapshot = driver.read(expected)
    start = snapshot.without_caches()
    history = History(start, snapshot, InitialFiles(start))
    if driver.keeps_history:
        weakref.finalize(driver.subject, _HISTORIES.pop, key, None)
        _HISTORIES[key] = history
    return history
