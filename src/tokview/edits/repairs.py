"""The small repairs that checks offer as fixes."""

from dataclasses import dataclass, replace

from tokview.backends.compat.classes import has_own_calls
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import EditError
from tokview.core.plan import Plan
from tokview.diffing.file_mismatch import FileMismatch, find_file_mismatch
from tokview.edits.edit import Edit, Situation, write_call
from tokview.formats.hf.file_state import OriginJson
from tokview.formats.hf.origin import find_origin_folder


@dataclass(frozen=True)
class Tidy(Edit):
    """Drops empty and repeated entries from the listed special tokens."""

    def plan(self, now: Situation) -> Plan:
        extras = tuple(text for text in dict.fromkeys(now.state.extras) if text)
        description = "Drop empty and repeated entries from the list of special tokens"
        return Plan(replace(now.state, extras=extras), description)

    def to_code(self) -> str:
        return write_call("tidy")


@dataclass(frozen=True)
class ClearTruncation(Edit):
    """Clears the truncation and padding that a call, or the file, left in the backend."""

    def plan(self, now: Situation) -> Plan:
        cleared = replace(now.state, truncation=None, padding=None)
        file = OriginJson.of(now.snapshot)
        return Plan(
            cleared,
            "Clear the truncation and padding left in the backend",
            clears_leftovers=bool(file and (file.truncation or file.padding)),
        )

    def to_code(self) -> str:
        return write_call("clear_truncation")


@dataclass(frozen=True)
class RestorePipeline(Edit):
    """Puts back the stages of the file that the tokenizer's class rebuilt on loading."""

    def plan(self, now: Situation) -> Plan:
        snapshot = now.snapshot
        live = now.state.pipeline
        mismatch = find_file_mismatch(snapshot)
        if mismatch is None or live is None:
            if find_origin_folder(snapshot) is None:
                raise EditError("The files that the tokenizer was loaded from were not found.")
            return Plan(now.state)
        if reason := find_restoring_obstacle(snapshot, mismatch):
            raise EditError(reason)
        assert mismatch.restored is not None
        pipeline = replace(mismatch.restored, post_processor=live.post_processor)
        note = (
            f"{snapshot.class_name} would rebuild the pipeline on the next load. Save with "
            "tokview, which now writes the generic class, and not with save_pretrained."
        )
        return Plan(
            replace(now.state, pipeline=pipeline),
            f"Restore the pipeline of {mismatch.file}",
            notes=[] if snapshot.is_generic else [note],
            needs_generic_class=not snapshot.is_generic,
        )

    def to_code(self) -> str:
        return write_call("restore_pipeline")


def find_restoring_obstacle(snapshot: Snapshot, mismatch: FileMismatch) -> str | None:
    """Says why the file's pipeline cannot be restored, if it cannot."""
    if mismatch.restored is None:
        return f"No pipeline is known that splits text as {mismatch.file} does."
    assert snapshot.tokenizer_class is not None
    if has_own_calls(snapshot.tokenizer_class):
        return (
            f"Only the generic class keeps the file's pipeline, and it lacks the code of "
            f"{snapshot.class_name}. To get that, load with PreTrainedTokenizerFast."
        )
    return None
