"""What is to be saved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from tokview.backends.snapshot import Snapshot
from tokview.core.state import State
from tokview.formats.hf.file_state import FirstSight, SourceJson
from tokview.model.files.checkpoint import Checkpoint
from tokview.model.files.home import Home
from tokview.model.in_step import ModelGaps


class Past(NamedTuple):
    #: The tokenizer as tokview first saw it.
    start: State
    #: All since then, from first name to present name.
    renames: Mapping[str, str]
    #: Every id that a step has renamed, also if that was undone.
    renamed_ids: frozenset[int]
    #: As it is now, was last saved and was first seen.
    versions: Sequence[State]
    #: A step has cleared the truncation and padding.
    clears_leftovers: bool
    #: The tokenizer that this one is a pruned copy of.
    copied_from: Snapshot | None
    first_sight: FirstSight


@dataclass(frozen=True)
class Job:
    snapshot: Snapshot
    past: Past
    generic: bool
    #: Whether the tokenizer has changed since it was opened or last saved.
    is_edited: bool
    #: A `tokenizers.Tokenizer`, whose truncation and padding no call rewrites.
    is_bare: bool
    #: The folder that tokview loaded the tokenizer from.
    opened: Home | None
    processor: Any
    #: The loaded model with its folder, or else its files, or neither.
    model: Any
    home: Home | None
    checkpoint: Checkpoint | None
    gaps: ModelGaps | None
    #: Rows of tokens that are new to the model, or that were reset.
    changed_rows: Sequence[int]
    is_model_unsaved: bool
    with_model: bool

    @cached_property
    def source_json(self) -> SourceJson | None:
        return SourceJson.of(self.past.copied_from or self.snapshot, self.past.first_sight)
