"""What is to be saved."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tokview.backends.snapshot import Snapshot
from tokview.model.checkpoint import Checkpoint
from tokview.model.facts import ModelFacts
from tokview.saving.unread import Past


@dataclass(frozen=True)
class Job:
    snapshot: Snapshot
    past: Past
    generic: bool
    #: Whether the tokenizer has changed since it was opened or last saved.
    is_edited: bool
    processor: Any
    #: The loaded model, or else its files, or neither.
    model: Any
    checkpoint: Checkpoint | None
    facts: ModelFacts | None
    #: Rows of tokens that are new to the model, or that were reset.
    changed_rows: Sequence[int]
    is_model_unsaved: bool
    with_model: bool
