"""What is to be saved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tokview.backends.snapshot import Snapshot
from tokview.core.file_names import TOKENIZER_FILE
from tokview.core.state import State
from tokview.formats.file_state import SourceJson
from tokview.formats.origin import holds_vocabulary, origin_folder
from tokview.model.checkpoint import Checkpoint
from tokview.model.facts import ModelFacts
from tokview.model.home import Home
from tokview.model.row_status import RowStatus


class Past(NamedTuple):
    #: The tokenizer as tokview first saw it.
    start: State
    #: All since then, from first name to present name.
    renames: Mapping[str, str]
    #: The same from every name between, too.
    former_names: Mapping[str, str]
    renamed_ids: frozenset[int]
    #: As it is now, was last saved and was first seen.
    versions: Sequence[State]
    #: A step has cleared the truncation and padding.
    clears_leftovers: bool
    #: The tokenizer that this one is a pruned copy of.
    copied_from: Snapshot | None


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
    #: That of the last save, if somebody has replaced its files since.
    replaced_folder: Path | None
    processor: Any
    #: The loaded model with its folder, or else its files, or neither.
    model: Any
    home: Home | None
    checkpoint: Checkpoint | None
    facts: ModelFacts | None
    #: Rows of tokens that are new to the model, or that were reset.
    changed_rows: Sequence[int]
    row_status: RowStatus
    is_model_unsaved: bool
    with_model: bool

    def source_json(self, destination: Path) -> SourceJson | None:
        """The file that it came from. If that place is gone, a copy in the destination serves."""
        source = self.past.copied_from or self.snapshot
        if found := SourceJson.of(source):
            return found
        copy = destination / TOKENIZER_FILE
        is_gone = bool(source.places) and origin_folder(source) is None
        return (
            SourceJson.of(source, copy)
            if is_gone and holds_vocabulary(copy, source.state)
            else None
        )
