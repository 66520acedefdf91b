"""The steps taken on one tokenizer."""

import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from tokview.backends.driver import Driver
from tokview.backends.snapshot import Snapshot
from tokview.backends.snapshot_delta import SnapshotDelta
from tokview.core.plan import Key, chain_renames, reversed_renames
from tokview.core.state import State
from tokview.core.writes import Write, entries
from tokview.formats.hf.file_state import FirstSight
from tokview.model.files.checkpoint import Checkpoint, ConfigTarget
from tokview.model.files.home import Home
from tokview.model.live.patching import ModelTarget
from tokview.saving.job import Past
from tokview.saving.receipt import Receipt
from tokview.session.processor import ProcessorChange
from tokview.session.row_owners import RowOwners
from tokview.session.step import Step


@dataclass(frozen=True, eq=False)
class Entry:
    """A step, with what it takes to cross it: backwards if it is done, forwards if it is undone."""

    step: Step
    tokenizer: SnapshotDelta
    renames: Mapping[str, str] = field(default_factory=dict)
    processor: ProcessorChange | None = None
    model: ModelTarget | ConfigTarget | None = None
    #: Whether its code calls `sync_model`, even if that had nothing to do.
    needs_model: bool = False
    changes_leftovers: bool = False
    #: The embedding rows that it gave to a token, with that token.
    row_owners: Mapping[int, str] = field(default_factory=dict)
    needs_generic_class: bool = False
    clears_leftovers: bool = False
    #: What the user chose in it. A check's fix chooses nothing.
    own_settings: frozenset[str] = frozenset()


class Saved(NamedTuple):
    state: State
    leftover_steps: list[Step]
    #: The ids in a checkpoint's configs that went with it.
    config_edits: Mapping[Key, Any]
    receipt: Receipt


@dataclass
class History:
    """Holds no reference to the tokenizer, model or processor, so it keeps none alive."""

    start: Snapshot
    current: Snapshot
    first_sight: FirstSight
    done: tuple[Entry, ...] = ()
    undone: tuple[Entry, ...] = ()
    revision: int = 0
    saved: Saved | None = None
    model: Callable[[], Any] = lambda: None
    processor: Callable[[], Any] = lambda: None
    #: The steps that the loaded model had taken when its weights were last saved.
    saved_model_steps: list[Step] = field(default_factory=list)
    #: Fingerprints of the spare rows that learned tokens got, from the time of that edit.
    rows_when_learned: dict[int, int] = field(default_factory=dict)
    #: The first id of each step that learned tokens.
    first_learned_ids: set[int] = field(default_factory=set)
    #: Every id that a step has renamed, also if that was undone.
    renamed_ids: frozenset[int] = frozenset()
    #: The ids and names in the loaded model's configs when it was attached.
    model_values: Mapping[Key, Any] = field(default_factory=dict)
    #: Where the loaded model came from, and whose its rows are.
    home: Home | None = None
    owners: RowOwners | None = None
    #: The version of a model's files whose tokenizer `owners` has seen.
    owners_read_at: object = None
    #: The weights as they were last saved.
    saved_weights: Receipt | None = None
    #: The tokenizer that this one is a pruned copy of.
    copied_from: Snapshot | None = None
    checkpoint: Checkpoint | None = None
    #: The user pointed at it. Otherwise it only lies where a tokenizer object was loaded from.
    checkpoint_is_named: bool = False

    def moved_to(self, current: Snapshot, done: Iterable[Entry], undone: Iterable[Entry]) -> Write:
        stacks = {"done": tuple(done), "undone": tuple(undone)}
        names = [name for stack in stacks.values() for last in stack[-1:] for name in last.renames]
        renamed = self.renamed_ids.union(map(current.state.id_of, names)) - {None}
        now = {"current": current, "revision": self.revision + 1, "renamed_ids": renamed}
        return entries(vars(self), {**stacks, **now})

    def as_of(self, steps: int) -> Snapshot:
        """The tokenizer after that many of the steps."""
        if steps == 0:
            return self.start
        snapshot = self.current
        for entry in reversed(self.done[steps:]):
            snapshot = entry.tokenizer.earlier(snapshot)
        return snapshot

    @property
    def past(self) -> Past:
        backwards: dict[str, str] = {}
        for entry in reversed(self.done):
            backwards = chain_renames(backwards, entry.renames)
        saved = [self.saved.state] if self.saved else []
        return Past(
            self.start.state,
            reversed_renames(backwards),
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
        return any(entry.needs_generic_class for entry in self.done)

    @property
    def clears_leftovers(self) -> bool:
        return any(entry.clears_leftovers for entry in self.done)

    @property
    def own_settings(self) -> frozenset[str]:
        return frozenset().union(*(entry.own_settings for entry in self.done))

    @property
    def leftover_steps(self) -> list[Step]:
        """Any call changes the backend's truncation, so only a step makes that unsaved."""
        return [entry.step for entry in self.done if entry.changes_leftovers]

    @property
    def replaced_folder(self) -> Path | None:
        """That of the last save, if its files are no longer the ones that it wrote."""
        receipts = (self.saved.receipt if self.saved else None, self.saved_weights)
        return next((one.folder for one in receipts if one and not one.is_intact()), None)

    @property
    def is_unsaved(self) -> bool:
        now, saved = (self.current.state, self.leftover_steps), self.saved
        if saved is None:
            return now != (self.start.state, [])
        return now != (saved.state, saved.leftover_steps) or not saved.receipt.is_intact()


_HISTORIES: dict[int, History] = {}


def history_of(driver: Driver, expected: Snapshot | None) -> History:
    """It may last as long as the user's object. As an attribute it would get pickled too."""
    key = id(driver.subject)
    if driver.keeps_history and key in _HISTORIES:
        return _HISTORIES[key]
    snapshot = driver.read(expected)
    start = snapshot.without_caches()
    history = History(start, snapshot, FirstSight(start))
    if driver.keeps_history:
        weakref.finalize(driver.subject, _HISTORIES.pop, key, None)
        _HISTORIES[key] = history
    return history


def to_code(done: Sequence[Entry]) -> str:
    body = [entry.step.code for entry in done]
    imports = ["from tokview import Workbench"]
    if any("AddedToken(" in code for code in body):
        imports.insert(0, "from tokenizers import AddedToken")
    model = ", model=model" if any(entry.needs_model for entry in done) else ""
    opening = f"bench = Workbench(tok{model})"
    if any("processor" in entry.step.changed for entry in done):
        opening += "  # tok must be the processor, so that it changes too"
    return "\n".join([*imports, "", opening, *body, ""])
