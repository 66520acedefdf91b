"""Words the notes of a save that succeeded: what the user should know, or do next."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tokview.backends.snapshot import Snapshot
from tokview.core.file_names import (
    PROCESSOR_CONFIG,
    PROCESSOR_TEMPLATE,
    TEMPLATE_FILE,
    find_matching,
    has_processor,
    read_template_files,
)
from tokview.core.files import read_json_or_empty
from tokview.core.phrases import join_phrases, quote_all
from tokview.core.state import State
from tokview.diffing.file_mismatch import find_file_mismatch
from tokview.formats.hf.file_state import OriginJson
from tokview.formats.hf.reloading import has_foreign_class
from tokview.formats.hf.weights_files import find_weights_files
from tokview.model.files.checkpoint import Checkpoint, find_missing_processor_tokens, holds_model
from tokview.model.in_step import ModelGaps
from tokview.saving.job import SaveRequest

_NOT_THE_MODELS = (".*", "*.bak", "*token*", "vocab*", "merges.txt", "*.model", "*template*")


def describe_model(request: SaveRequest, folder: Path, is_unsaved: bool) -> Iterator[str]:
    """Gives notes on a model that is out of step, or is not in the folder after the save."""
    attached_gaps = None
    if request.gaps and (request.gaps.facts.is_loaded or request.with_model):
        attached_gaps = request.gaps.describe()
    checkpoint = request.checkpoint
    if attached_gaps:
        yield (
            f"The attached model is out of step: {attached_gaps}. "
            "Sync it, and save again with the model."
        )
    elif is_unsaved and request.is_model_unsaved:
        yield (
            "The attached model has changed and is not in this folder. Save again with the model "
            "(with_model=True)."
        )
    if checkpoint and checkpoint.has_weights and not find_weights_files(folder):
        yield f"This folder has no model: the weights are only in {checkpoint.name}."
    if checkpoint and request.with_model and (left := _list_left_behind(checkpoint, folder)):
        yield f"These files of {checkpoint.name} were not copied: {join_phrases(left, most=8)}."
    if not request.with_model and holds_model(folder):
        facts = Checkpoint(folder).facts()
        if gaps := ModelGaps(facts, request.snapshot.state).describe():
            if checkpoint and checkpoint.folder == folder and not request.is_model_unsaved:
                advice = "Sync it, and save with the model."
            elif request.model is None and not request.is_model_unsaved:
                advice = "Attach it, sync it, and save with the model."
            else:
                advice = "Save again with the attached one, once it is in step."
            yield f"The model in this folder is out of step: {gaps}. {advice}"


def _list_left_behind(files: Checkpoint, folder: Path) -> list[str]:
    """Names the files of a local model that the folder lacks, apart from its tokenizer's."""
    if files.home.repository:
        return []
    tokenizers = find_matching(files.folder, _NOT_THE_MODELS)
    others = [path for path in files.folder.iterdir() if path.is_file() and path not in tokenizers]
    return sorted(path.name for path in others if not (folder / path.name).exists())


def describe_processor(request: SaveRequest, folder: Path) -> Iterator[str]:
    """Gives a note if the folder has a processor that was not opened, and that the edits broke."""
    if request.processor is not None:
        return
    if missing := find_missing_processor_tokens(folder, request.snapshot.state):
        yield (
            f"The processor in this folder will not work: {PROCESSOR_CONFIG} names "
            f"{quote_all(missing.values())}, which the tokenizer lacks."
        )


def describe_tokenizer(
    snapshot: Snapshot, in_file: State, origin: OriginJson | None, generic: bool
) -> Iterator[str]:
    """Gives notes on where the saved files differ from the tokenizer, or may surprise a loader.

    `in_file` is what tokenizer.json now holds, and `origin` the file that the tokenizer came from.
    """
    state = snapshot.state
    if mismatch := find_file_mismatch(snapshot.in_state(in_file)):
        yield (
            f"The saved {join_phrases(mismatch.stages)} differs from "
            f"that in the {mismatch.file} that this was loaded from. {mismatch.evidence}"
        )
    if snapshot.foreign_file and snapshot.foreign_file.doubt:
        yield (
            "Its splitting is approximate, and the folder won't say "
            f"so: {snapshot.foreign_file.doubt}."
        )
    if "" in state.roles.values():
        yield "An empty role can keep transformers 4 from loading this. The checks have a fix."
    if (in_file.truncation or in_file.padding) and origin is None:
        settings = join_phrases(
            name for name in ("truncation", "padding") if getattr(in_file, name)
        )
        yield (
            f"tokenizer.json has {settings} baked in from an earlier call. transformers ignores "
            "it, but other runtimes apply it to every input. The checks have a fix."
        )
    if generic and not snapshot.is_generic:
        yield f"It loads as PreTrainedTokenizerFast, without the methods of {snapshot.class_name}."
    elif has_foreign_class(snapshot):
        yield f"It was verified with {snapshot.class_name}, the class that is already loaded."
    if state.pipeline and state.pipeline.custom:
        yield (
            f"tokenizer.json cannot hold the {join_phrases(state.pipeline.custom)}, "
            "which is written in "
            f"Python. Only {snapshot.class_name} splits text as it is split here."
        )


def describe_leftovers(state: State, in_file: State | None) -> list[str]:
    """Gives a remark if the truncation and padding of the last call were kept out of the file."""
    if in_file is None or not any(state.leftovers) or state.leftovers == in_file.leftovers:
        return []
    return ["tokenizer.json keeps its own truncation and padding, and not those of your last call."]


def describe_shared_template(
    folder: Path, stage: Path, state: State, neighbours: Sequence[Path]
) -> Iterator[str]:
    """Gives notes on the template of a processor that is in the folder and was not opened."""
    for path in neighbours:
        if path.name == PROCESSOR_TEMPLATE:
            template = read_json_or_empty(path).get("chat_template")
            if template and template != state.templates.get("default"):
                yield f"{PROCESSOR_TEMPLATE}, which a processor reads, keeps a template of its own."
    present = read_template_files(folder)
    staged = read_template_files(stage)
    if has_processor(folder) and present and present != staged:
        verb = "changed" if staged else "removed"
        yield f"The processor in this folder also reads {TEMPLATE_FILE}, which was {verb}."
