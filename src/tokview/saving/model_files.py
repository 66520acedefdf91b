"""The model's part of a save: its weights and configs, or single values in its configs."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tokview.core.errors import InputError, SaveError
from tokview.core.file_names import ADAPTER_CONFIG, GENERATION_CONFIG, MODEL_CONFIG
from tokview.core.files import read_config
from tokview.core.json_splice import spliced
from tokview.core.phrases import count, joined, quote
from tokview.edits.sync_model import NOT_LOADED
from tokview.formats.weights_files import weights_files
from tokview.model.adapters import is_peft_model
from tokview.model.checkpoint import Checkpoint, file_and_path, value_in
from tokview.model.written import adapter_subfolder, mismatch, write_model, writing_obstacle
from tokview.saving.job import Job

_MODEL_CARD = "README.md"


@dataclass
class ModelFiles:
    #: Where they are written, until the tokenizer is proven too.
    folder: Path
    #: Files in the destination that would be loaded instead of these, or on top of them.
    outdated: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def check_model_can_go(job: Job, destination: Path) -> None:
    if job.model is None:
        only = "only its files are known" if job.checkpoint else "none is attached"
        raise SaveError(f"with_model=True needs a loaded model, and {only}. {NOT_LOADED}")
    if reason := writing_obstacle(job.model):
        raise SaveError(f"Nothing was saved, because {reason}")
    assert job.facts is not None
    if rowless := job.facts.ids_without_row(job.snapshot.state):
        raise SaveError(
            f"Nothing was saved, because the model has no row for {count(len(rowless), 'token')}, "
            f"such as {quote(job.snapshot.state.token(rowless[0]))}. Sync it first."
        )
    if is_peft_model(job.model) and (destination / MODEL_CONFIG).exists():
        raise SaveError(
            f"Nothing was saved, because {destination} holds a whole model, and this is an "
            "adapter. Save it into a folder of its own."
        )


def files_of_a_model(folder: Path) -> list[str]:
    configs = (ADAPTER_CONFIG, MODEL_CONFIG, GENERATION_CONFIG)
    return [*weights_files(folder), *(name for name in configs if (folder / name).is_file())]


def stage_model(job: Job, into: Path, destination: Path) -> ModelFiles:
    changed = sorted({*job.changed_rows, *_rows_past_base(job)})
    has_all_rows = write_model(job.model, into, changed)
    if (destination / _MODEL_CARD).exists():  # PEFT writes a blank one.
        (into / _MODEL_CARD).unlink(missing_ok=True)
    if problem := mismatch(job.model, into, changed):
        raise SaveError(f"Nothing was saved, because the model's files would be wrong: {problem}")
    outdated = [name for name in files_of_a_model(destination) if not (into / name).exists()]
    notes = []
    if is_peft_model(job.model) and changed:
        rows = job.facts.rows if job.facts else None
        padding = f"pad_to_multiple_of={rows}" if rows != job.snapshot.state.span else ""
        notes.append(
            "Give the base model its new rows before the adapter is loaded: Workbench(folder, "
            f"model=base).sync_model({padding}), then PeftModel.from_pretrained. "
            "That also sets its stop ids."
            + (" The adapter holds the whole embeddings." if has_all_rows else "")
        )
    if subfolder := adapter_subfolder(job.model):
        notes.append(f"PEFT has put the adapter into the subfolder {quote(subfolder)}.")
    return ModelFiles(into, outdated, notes)


def _rows_past_base(job: Job) -> range:
    """The model may have been resized before tokview saw it."""
    if is_peft_model(job.model):
        name = job.model.peft_config[job.model.active_adapter].base_model_name_or_path
        with suppress(InputError):
            if name and (rows := Checkpoint.open(name).facts().rows) is not None:
                return range(rows, job.snapshot.state.span)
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
    if files and files.unsaved and destination != files.folder:
        names = joined(sorted(path.name for path in into.iterdir()))
        staged.notes.append(
            f"The fixed ids are in {names} here. {files.name} still has the old ones."
        )
    return staged
