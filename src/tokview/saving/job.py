"""All that a save needs to know of a session, which is a layer above it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.phrases import quote
from tokview.core.state import State
from tokview.formats.hf.file_state import InitialFiles, OriginJson
from tokview.model.files.checkpoint import Checkpoint
from tokview.model.files.home import ModelFolder
from tokview.model.in_step import ModelGaps
from tokview.model.live.saving_weights import Weights, list_weights
from tokview.saving.receipt import Receipt
from tokview.saving.stored_model import StoredModel

_SIZE_WITH_UNIT = re.compile(r"[\d.]+ ?[KMGT]B", re.IGNORECASE)


class SaveOptions(NamedTuple):
    """What the user asks of a save."""

    generic: bool = False
    #: None includes the model only if it is files, is saved in place, and has new rows.
    with_model: bool | None = None
    max_shard_size: int | str | None = None

    def check(self) -> None:
        """Refuses a size of shards that cannot be used."""
        size = self.max_shard_size
        if size is None:
            return
        if not self.with_model:
            raise InputError("max_shard_size applies only to a save with the model.")
        is_bytes = type(size) is int and size > 0
        if not (is_bytes or (isinstance(size, str) and _SIZE_WITH_UNIT.fullmatch(size))):
            raise InputError(
                f'max_shard_size must be bytes, or a size such as "5GB"; got {quote(size)}.'
            )


class Provenance(NamedTuple):
    """Where a tokenizer comes from. It lets a save recognise files of an earlier version."""

    #: The tokenizer as tokview first saw it.
    start: State
    #: Every rename since then, from the first name to the present one.
    renames: Mapping[str, str]
    #: Every id that a step has renamed, also if that was undone.
    renamed_ids: frozenset[int]
    #: The tokenizer as it is now, as it was last saved, and as it was first seen.
    versions: Sequence[State]
    #: A step has cleared the truncation and padding.
    clears_leftovers: bool
    #: The tokenizer that this one is a copy of.
    copied_from: Snapshot | None
    #: What its files held when tokview first saw it.
    first_sight: InitialFiles


@dataclass(frozen=True)
class SaveRequest:
    """What is to be saved, and how."""

    snapshot: Snapshot
    past: Provenance
    #: Where it goes. It need not exist.
    folder: Path
    #: Whether it is saved as a `PreTrainedTokenizerFast`, and not as its own class.
    generic: bool
    #: Whether the tokenizer has changed since it was opened or last saved.
    is_edited: bool
    #: A `tokenizers.Tokenizer`, whose truncation and padding no call rewrites.
    is_bare: bool
    #: The folder that tokview loaded the tokenizer from.
    opened: ModelFolder | None
    processor: Any
    #: The loaded model, if one is attached.
    model: Any
    #: The folder that the loaded model came from.
    home: ModelFolder | None
    #: The model's files, if those are attached in place of a loaded model.
    checkpoint: Checkpoint | None
    #: Where the model is out of step with the tokenizer. None if there is no model.
    gaps: ModelGaps | None
    #: Rows of tokens that are new to the model, or that were reset.
    changed_rows: Sequence[int]
    is_model_unsaved: bool
    #: The weights as they were last saved.
    saved_weights: Receipt | None
    with_model: bool
    max_shard_size: int | str | None

    @cached_property
    def stored_model(self) -> StoredModel | None:
        """The model to save, if it is only files."""
        if self.with_model and self.checkpoint:
            return StoredModel(self.checkpoint, self.folder)
        return None

    @cached_property
    def origin_json(self) -> OriginJson | None:
        """The tokenizer.json that the tokenizer came from, if that is known."""
        return OriginJson.of(self.past.copied_from or self.snapshot, self.past.first_sight)

    @cached_property
    def weights(self) -> list[Weights]:
        """The tensors that saving the model writes, for each set of files."""
        if self.checkpoint:
            return [Weights("", self.checkpoint.stem, self.checkpoint.fetch_headers())]
        return list_weights(self.model, self.changed_rows)
