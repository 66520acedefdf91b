"""What the user should know about a save that succeeded."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tokview.backends.compat.versions import HAS_CUSTOM_ROLES, V5
from tokview.backends.snapshot import Snapshot
from tokview.core.file_names import (
    PROCESSOR_CONFIG,
    PROCESSOR_TEMPLATE,
    TEMPLATE_FILE,
    has_processor,
    template_files,
)
from tokview.core.files import json_object
from tokview.core.phrases import joined, quote, quoted
from tokview.core.state import State
from tokview.diffing.file_mismatch import mismatch_with_file
from tokview.formats.hf.file_state import SourceJson
from tokview.formats.hf.reloading import has_foreign_class
from tokview.formats.hf.weights_files import weights_files
from tokview.model.config_ids import contradictions, update_text
from tokview.model.facts import ModelFacts
from tokview.model.files.checkpoint import Checkpoint, holds_model, missing_processor_tokens
from tokview.model.row_status import RowStatus
from tokview.saving.job import Job


def model_notes(job: Job, folder: Path, is_unsaved: bool) -> Iterator[str]:
    """Of the folder as the save has left it."""
    state = job.snapshot.state
    if job.facts and job.facts.is_loaded and (gaps := _gaps(job.facts, state, job.row_status)):
        yield f"The attached model is out of step: {gaps}. Sync it, and save again with the model."
    elif is_unsaved and job.checkpoint is None:
        yield (
            "The attached model has changed and is not in this folder. Save again with the model "
            "(with_model=True)."
        )
    if job.checkpoint and job.checkpoint.has_weights and not weights_files(folder):
        yield f"This folder has no model: the weights are only in {job.checkpoint.name}."
    if not job.with_model and holds_model(folder):
        files = Checkpoint(folder).facts()
        if gaps := _gaps(files, state, RowStatus()):
            way = "Save again with the attached one, once it is in step."
            if job.model is None:
                way = "Attach it, sync it, and save with the model."
            yield f"The model in this folder is out of step: {gaps}. {way}"


def processor_notes(job: Job, folder: Path) -> Iterator[str]:
    """Where the tokenizer belongs to a processor, but was opened without it."""
    if job.processor is None and (missing := missing_processor_tokens(folder, job.snapshot.state)):
        yield (
            f"The processor in this folder will not work: {PROCESSOR_CONFIG} names "
            f"{quoted(missing.values())}, which the tokenizer lacks."
        )


def tokenizer_notes(
    snapshot: Snapshot, in_file: State, source: SourceJson | None, generic: bool
) -> Iterator[str]:
    """`in_file` is what tokenizer.json now holds, and `source` the file that it came from."""
    state = snapshot.state
    if mismatch := mismatch_with_file(snapshot.in_state(in_file)):
        yield (
            f"The saved {joined(mismatch.stages)} differs from that in the {mismatch.file} that "
            f"this was loaded from. {mismatch.evidence}"
        )
    if snapshot.source and snapshot.source.doubt:
        yield f"Its splitting is approximate, and the folder won't say so: {snapshot.source.doubt}."
    if "" in state.roles.values():
        yield "An empty role can keep transformers 4 from loading this. The checks have a fix."
    if (in_file.truncation or in_file.padding) and source is None:
        what = joined(name for name in ("truncation", "padding") if getattr(in_file, name))
        yield (
            f"tokenizer.json has {what} baked in from an earlier call. transformers ignores it, "
            "but other runtimes apply it to every input. The checks have a fix."
        )
    if generic and not snapshot.is_generic:
        yield f"It loads as PreTrainedTokenizerFast, without the methods of {snapshot.class_name}."
    elif has_foreign_class(snapshot):
        yield f"It was verified with {snapshot.class_name}, the class that is already loaded."
    if state.pipeline and state.pipeline.custom:
        yield (
            f"tokenizer.json cannot hold the {joined(state.pipeline.custom)}, which is written in "
            f"Python. Only {snapshot.class_name} splits text as it is split here."
        )


def leftover_remarks(state: State, in_file: State | None) -> list[str]:
    if in_file is None or not any(state.leftovers) or state.leftovers == in_file.leftovers:
        return []
    return ["tokenizer.json keeps its own truncation and padding, and not those of your last call."]


def release_remarks(snapshot: Snapshot, *, generic: bool) -> list[str]:
    """How other releases of transformers load it, whatever was edited."""
    state, remarks = snapshot.state, []
    if state.pipeline is None and not has_foreign_class(snapshot):
        remarks.append(
            "Other releases of transformers may give a pure-Python tokenizer other flags"
            + ("." if V5 else ", and 5 may convert it and split text differently.")
        )
    elif not (V5 or generic or snapshot.is_generic or has_foreign_class(snapshot)):
        remarks.append(
            f"transformers 5 rebuilds the pipeline of {snapshot.class_name} when it loads, and may "
            "treat whitespace or added BOS and EOS differently."
        )
    if state.custom_roles:
        this = "" if HAS_CUSTOM_ROLES else ", as installed here,"
        remarks.append(f"transformers 4.45 and 4.46{this} load custom roles as tokens only.")
    return remarks


def _gaps(facts: ModelFacts, state: State, rows: RowStatus) -> str:
    gaps = []
    if rows.is_foreign or rows.misplaced:
        gaps.append("it knows some ids as other tokens")
    if rows.blank:
        gaps.append(f"the row of {quote(state.token(rows.blank[0]))} is blank")
    if facts.ids_without_row(state):
        gaps.append(f"it has {facts.rows:,} embedding rows (vocab_size) for {state.span:,} tokens")
    for key, wanted in contradictions(facts, state).items():
        if facts.values[key] is not None:
            gaps.append(update_text(facts, key, wanted))
    return "; ".join(gaps)


def shared_template_notes(
    folder: Path, stage: Path, state: State, neighbours: Sequence[Path]
) -> Iterator[str]:
    own = [path for path in neighbours if path.name == PROCESSOR_TEMPLATE]
    template = json_object(own[0]).get("chat_template") if own else None
    if template and template != state.templates.get("default"):
        yield (f"{PROCESSOR_TEMPLATE}, which a processor reads, keeps a template of its own.")
    present, staged = template_files(folder), template_files(stage)
    if has_processor(folder) and present and present != staged:
        verb = "changed" if staged else "removed"
        yield f"The processor in this folder also reads {TEMPLATE_FILE}, which was {verb}."
