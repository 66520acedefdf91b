"""Stages the model's part of a save: its weights and configs, or single values in its configs."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tokview.core.errors import InputError, SaveError
from tokview.core.file_names import (
    GENERATION_CONFIG,
    MODEL_CONFIGS,
)
from tokview.core.files import read_config
from tokview.core.json_text import splice_json
from tokview.core.phrases import count, join_phrases, quote
from tokview.core.plan import Key
from tokview.formats.hf.weights_files import find_weights_files
from tokview.model.facts import as_id_list
from tokview.model.files.checkpoint import Checkpoint, locate_key
from tokview.model.files.surgery import explain_unreadable_files
from tokview.model.files.verification import explain_mismatch
from tokview.model.live.adapters import get_active_adapter, saves_an_adapter
from tokview.model.live.row_scores import find_zero_rows
from tokview.model.live.saving_weights import (
    explain_unsavable,
    get_adapter_subfolder,
    write_model,
)
from tokview.saving.commit import is_same_file
from tokview.saving.job import SaveRequest
from tokview.saving.occupant import Occupant, check_config_is_ours
from tokview.saving.save_plan import list_files

_MODEL_CARD = "README.md"


@dataclass
class ModelFiles:
    """The model's staged files, and what they mean for those in the destination."""

    #: Where they wait until the tokenizer is verified too.
    folder: Path
    #: Files in the destination that give way to a later version of themselves.
    replaced: list[str] = field(default_factory=list)
    #: Those that are moved aside: another model's, and any that a loader would take instead.
    outdated: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def check_model_can_be_saved(request: SaveRequest) -> None:
    """Refuses a model that cannot be written, or does not fit the tokenizer."""
    if request.gaps is None:
        raise SaveError("with_model=True needs a model, and none is attached. Pass one as model=.")
    model = request.model
    if files := request.checkpoint:
        _check_files_can_be_saved(request, files)
        model = files.rows and files.rows.hollow.model
    elif reason := explain_unsavable(model):
        raise SaveError(f"Nothing was saved, because {reason}")
    if refusal := request.gaps.refusal:
        raise SaveError(f"Nothing was saved. {refusal}")
    blank_rows = request.gaps.row_status.blank
    if not blank_rows:
        return
    state = request.snapshot.state
    if zeros := find_zero_rows(model, state, blank_rows):
        raise SaveError(
            f"Nothing was saved, because the model has only zeros for "
            f"{count(len(zeros), 'token')}, such as {quote(state.token(zeros[0]))}. Sync it first."
        )


def _check_files_can_be_saved(request: SaveRequest, files: Checkpoint) -> None:
    if reason := explain_unreadable_files(files):
        raise SaveError(f"Nothing was saved. {reason}")
    if faults := files.facts().shape_faults:
        raise SaveError(f"Nothing was saved, because the model's {faults[0]}.")
    if request.max_shard_size is not None:
        raise SaveError(
            "max_shard_size is for a loaded model. Files keep the shards that they have."
        )


def find_rows_past_base(model: Any, span: int) -> range:
    """Gives the rows that an adapter's base lacks, which may have come before tokview saw it."""
    if not saves_an_adapter(model):
        return range(0)
    config = model.peft_config.get(get_active_adapter(model))
    if config and config.base_model_name_or_path:
        with suppress(InputError):
            base_rows = Checkpoint.open(config.base_model_name_or_path).facts().rows
            if base_rows is not None:
                return range(base_rows, span)
    return range(0)


def plan_model(
    request: SaveRequest, into: Path, destination: Path, occupant: Occupant
) -> ModelFiles:
    """Plans which of the model files in the destination are replaced, and which go aside."""
    into.mkdir()
    present = set()
    for weights in request.weights:
        place = destination / weights.subfolder
        configs = [name for name in MODEL_CONFIGS if (place / name).is_file()]
        for name in (*configs, *find_weights_files(place, weights.tensors)):
            present.add(Path(weights.subfolder, name).as_posix())
    if (destination / GENERATION_CONFIG).is_file():
        present.add(GENERATION_CONFIG)
    if stored := request.stored_model:
        present -= stored.list_staying()
        if stored.is_in_place and not stored.new_tensors:  # So its other copies are still right.
            present &= set(stored.list_written())
    replaced = present & occupant.find_earlier_model_files(request, destination)
    return ModelFiles(into, sorted(replaced), sorted(present - replaced))


def stage_model(request: SaveRequest, staged: ModelFiles, destination: Path) -> None:
    """Writes the model, and completes the plan in `staged`. A stored model's shards come later."""
    into = staged.folder
    companions = list_files(into)
    if request.stored_model:
        request.stored_model.write_small_files(into)
    else:
        staged.notes += _write_loaded_model(request, into, destination)

    written = set(list_files(into))
    # Only shards may go without a successor of their name.
    for name in set(staged.replaced) - written:
        if Path(name).name in MODEL_CONFIGS:
            staged.outdated.append(name)
    # A model may write files that were not planned for, such as those with its own code.
    for name in written.difference(companions, staged.replaced, staged.outdated):
        if (destination / name).is_file() and not is_same_file(into / name, destination / name):
            staged.outdated.append(name)


def _write_loaded_model(request: SaveRequest, into: Path, destination: Path) -> list[str]:
    """Writes the loaded model and compares it with its files. Gives notes for the user."""
    has_all_rows = write_model(request.model, into, request.changed_rows, request.max_shard_size)
    if (destination / _MODEL_CARD).exists():  # PEFT writes a blank one.
        (into / _MODEL_CARD).unlink(missing_ok=True)
    if problem := explain_mismatch(request.model, into, request.changed_rows):
        raise SaveError(f"Nothing was saved, because the model's files would be wrong: {problem}")
    notes = []
    if saves_an_adapter(request.model) and request.changed_rows:
        notes.append(_explain_loading_adapter(request, has_all_rows))
    if subfolder := get_adapter_subfolder(request.model):
        notes.append(f"PEFT has put the adapter into the subfolder {quote(subfolder)}.")
    return notes


def _explain_loading_adapter(request: SaveRequest, has_all_rows: bool) -> str:
    rows = request.gaps.facts.rows if request.gaps else None
    padding = f"pad_to_multiple_of={rows}" if rows != request.snapshot.state.span else ""
    note = (
        "Give the base model its new rows before the adapter is loaded: Workbench(folder, "
        f"model=base).sync_model({padding}), then PeftModel.from_pretrained. "
        "That also sets its stop ids."
    )
    if has_all_rows:
        note += " The adapter holds the whole embeddings."
    return note


def stage_config_edits(request: SaveRequest, into: Path, destination: Path) -> ModelFiles:
    """Stages the configs in which fixes have set ids, for a model that is known only as files."""
    into.mkdir()
    staged = ModelFiles(into)
    checkpoint = request.checkpoint
    if not checkpoint:
        return staged
    for key, value in _select_ids_with_rows(checkpoint, request).items():
        name, path = locate_key(key)
        # A config that the destination lacks is copied from the model, so that no fix is lost.
        candidates = (into / name, destination / name, checkpoint.folder / name)
        file = next(candidate for candidate in candidates if candidate.exists())
        try:
            config = read_config(file)
        except InputError as error:
            raise SaveError(f"Nothing was saved. {error}") from None
        check_config_is_ours(checkpoint, key, value, config, destination)
        text = file.read_bytes().decode("utf-8-sig")  # transformers fails on a byte order mark.
        (into / name).write_bytes(splice_json(text, path, value).encode())
    names = list_files(into)
    staged.replaced += [name for name in names if (destination / name).exists()]
    if names and destination != checkpoint.folder:
        staged.notes.append(
            f"The fixed ids are in {join_phrases(names)} here. "
            f"{checkpoint.name} still has the old ones."
        )
    return staged


def _select_ids_with_rows(checkpoint: Checkpoint, request: SaveRequest) -> dict[Key, Any]:
    """Selects the unsaved ids whose rows are in the files. The others must wait for the weights."""
    edits = checkpoint.unsaved
    if not edits:
        return {}
    rowless = checkpoint.stored_facts().ids_without_row(request.snapshot.state)
    selected = {}
    for key, value in edits.items():
        if not any(id_ in rowless for id_ in as_id_list(value)):
            selected[key] = value
    return selected
