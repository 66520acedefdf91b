"""The model's part of a save: its weights and configs, or single values in its configs."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tokview.core.errors import InputError, SaveError
from tokview.core.file_names import (
    ADAPTER_CONFIG,
    GENERATION_CONFIG,
    MODEL_CONFIG,
    MODEL_CONFIGS,
    TOKENIZER_FILE,
)
from tokview.core.files import read_config
from tokview.core.json_text import spliced
from tokview.core.phrases import count, joined, quote
from tokview.edits.sync_model import NOT_LOADED
from tokview.formats.hf.tokenizer_file import read_head
from tokview.formats.hf.weights_files import MODEL, loaded_files, weights_files
from tokview.model.configs import GENERATION
from tokview.model.files.checkpoint import Checkpoint, file_and_path, value_in
from tokview.model.files.verification import mismatch
from tokview.model.in_step import other_name
from tokview.model.live.adapters import active_adapter, saves_an_adapter
from tokview.model.live.row_scores import zero_rows
from tokview.model.live.saving_weights import (
    adapter_subfolder,
    weights_to_write,
    write_model,
    writing_obstacle,
)
from tokview.saving.commit import is_same_file
from tokview.saving.job import Job
from tokview.saving.save_plan import staged_files
from tokview.vocab.slots import is_placeholder

_MODEL_CARD = "README.md"


@dataclass
class ModelFiles:
    #: Where they are written, until the tokenizer is proven too.
    folder: Path
    #: Files in the destination that give way to a later version of themselves.
    replaced: list[str] = field(default_factory=list)
    #: Those that are moved aside: another model's, and any that a loader would take instead.
    outdated: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def check_model_can_go(job: Job, destination: Path) -> None:
    if job.model is None:
        only = "only its files are known" if job.checkpoint else "none is attached"
        raise SaveError(f"with_model=True needs a loaded model, and {only}. {NOT_LOADED}")
    if reason := writing_obstacle(job.model):
        raise SaveError(f"Nothing was saved, because {reason}")
    assert job.gaps is not None
    if fault := job.gaps.token_fault:
        raise SaveError(f"Nothing was saved. {fault} Sync it first.")
    state, blank = job.snapshot.state, job.gaps.row_status.blank
    if blank and (zeros := zero_rows(job.model, state, blank)):
        raise SaveError(
            f"Nothing was saved, because the model has only zeros for "
            f"{count(len(zeros), 'token')}, such as {quote(state.token(zeros[0]))}. Sync it first."
        )
    if saves_an_adapter(job.model) and (destination / MODEL_CONFIG).exists():
        raise SaveError(
            f"Nothing was saved, because {destination} holds a whole model, and this is an "
            "adapter. Save it into a folder of its own."
        )


def check_model_can_stay(job: Job, destination: Path) -> None:
    """The folder's tokenizer.json is all that says whose the rows of its weights are."""
    file, state = destination / TOKENIZER_FILE, job.snapshot.state
    if not (file.is_file() and weights_files(destination)):
        return
    given_away = {
        token["id"]: token["content"]
        for token in read_head(file).get("added_tokens") or ()
        if state.token(token["id"]) not in (None, token["content"])
        if token["id"] not in job.past.renamed_ids and not is_placeholder(token["content"])
    }
    if not given_away:
        return
    # The user may have saved the synced model there already.
    is_synced = job.model is not None and not (job.gaps and job.gaps.row_status.misplaced)
    if not is_synced or mismatch(job.model, destination, sorted({*job.changed_rows, *given_away})):
        raise SaveError(
            f"Nothing was saved, because this tokenizer does not fit the weights in {destination}. "
            f"{other_name(state, given_away)} Sync the loaded model, and save it too."
        )


def plan_model(job: Job, into: Path, destination: Path, *, is_other: bool) -> ModelFiles:
    """What a save with the model does to the model's files in the destination."""
    into.mkdir()
    present: list[str] = []
    rewritten = [GENERATION_CONFIG] if getattr(job.model, GENERATION, None) else []
    for subfolder, stem, tensors in weights_to_write(job.model, job.changed_rows):
        place = destination / subfolder
        configs = [name for name in MODEL_CONFIGS if (place / name).is_file()]
        present += _within(subfolder, [*configs, *weights_files(place, tensors)])
        if not is_other:  # Another model's files may not even be readable.
            config = MODEL_CONFIG if stem == MODEL else ADAPTER_CONFIG
            rewritten += _within(subfolder, [config, *loaded_files(place, stem)])
    if (destination / GENERATION_CONFIG).is_file():
        present.append(GENERATION_CONFIG)
    replaced = set() if is_other else set(present).intersection(rewritten)
    return ModelFiles(into, sorted(replaced), sorted(set(present) - replaced))


def _within(subfolder: str, names: list[str]) -> list[str]:
    return [Path(subfolder, name).as_posix() for name in names]


def stage_model(job: Job, staged: ModelFiles, destination: Path) -> None:
    into, changed = staged.folder, job.changed_rows
    before = set(staged_files(into))
    has_all_rows = write_model(job.model, into, changed)
    if (destination / _MODEL_CARD).exists():  # PEFT writes a blank one.
        (into / _MODEL_CARD).unlink(missing_ok=True)
    if problem := mismatch(job.model, into, changed):
        raise SaveError(f"Nothing was saved, because the model's files would be wrong: {problem}")
    # Only shards may go without a successor of their name.
    for name in set(staged.replaced).difference(staged_files(into)):
        if Path(name).name in MODEL_CONFIGS:
            staged.outdated.append(name)
    # Such as the Python files of a model that brings its own code.
    for name in set(staged_files(into)).difference(before, staged.replaced, staged.outdated):
        if (destination / name).is_file() and not is_same_file(into / name, destination / name):
            staged.outdated.append(name)
    if saves_an_adapter(job.model) and changed:
        rows = job.gaps.facts.rows if job.gaps else None
        padding = f"pad_to_multiple_of={rows}" if rows != job.snapshot.state.span else ""
        staged.notes.append(
            "Give the base model its new rows before the adapter is loaded: Workbench(folder, "
            f"model=base).sync_model({padding}), then PeftModel.from_pretrained. "
            "That also sets its stop ids."
            + (" The adapter holds the whole embeddings." if has_all_rows else "")
        )
    if subfolder := adapter_subfolder(job.model):
        staged.notes.append(f"PEFT has put the adapter into the subfolder {quote(subfolder)}.")


def rows_past_base(model: Any, span: int) -> range:
    """Those that an adapter's base lacks. It may have been resized before tokview saw it."""
    if saves_an_adapter(model) and (config := model.peft_config.get(active_adapter(model))):
        name = config.base_model_name_or_path
        with suppress(InputError):
            if name and (rows := Checkpoint.open(name).facts().rows) is not None:
                return range(rows, span)
    return range(0)


def stage_config_edits(files: Checkpoint | None, into: Path, destination: Path) -> ModelFiles:
    """A config that the destination lacks is copied, so that no fix is lost."""
    into.mkdir()
    staged = ModelFiles(into)
    for key, value in files.unsaved.items() if files else ():
        assert files is not None
        name, path = file_and_path(key)
        source = next(
            p for p in (into / name, destination / name, files.folder / name) if p.exists()
        )
        try:
            config = read_config(source)
        except InputError as error:
            raise SaveError(f"Nothing was saved. {error}") from None
        has_place = isinstance(value_in(config, path[:-1]), dict)
        if not has_place or value_in(config, path) not in (files.stored(key), value):
            raise SaveError(
                f"Nothing was saved, because the {name} in {destination} is another model's: its "
                f"{path[-1]} is not the one that was fixed."
            )
        text = source.read_bytes().decode("utf-8-sig")  # transformers cannot read past a mark.
        (into / name).write_bytes(spliced(text, path, value).encode())
    names = staged_files(into)
    staged.replaced += [name for name in names if (destination / name).exists()]
    if files and names and destination != files.folder:
        staged.notes.append(
            f"The fixed ids are in {joined(names)} here. {files.name} still has the old ones."
        )
    return staged
