"""Reads the rows of a model that is only files, and changes them in memory until a save."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tokview.backends.compat.model_building import build_config, load_model
from tokview.backends.compat.model_code import has_modeling_code
from tokview.backends.library_errors import failing_as, silence_library
from tokview.core.errors import EditError, InputError
from tokview.core.file_names import ADAPTER_CONFIG, GENERATION_CONFIG, MODEL_CONFIG
from tokview.core.plan import Key
from tokview.core.row_map import RowMap
from tokview.core.writes import Write, prepare_entries
from tokview.formats.hf.shards import NewTensor, locate_tensors
from tokview.model.configs import ROLE_KEYS, Configs
from tokview.model.files.checkpoint import Checkpoint, LoadedRows
from tokview.model.files.headers import find_table_faults, has_quantized_tables
from tokview.model.live.hollow import load_hollow
from tokview.model.live.inspection import QUANTIZED
from tokview.model.live.patching import ModelTarget

_LOAD_IT = "Load the model, and attach that."
_NO_TORCH = "Reading a model's weights needs torch, which is not installed."


def explain_unreadable_files(files: Checkpoint) -> str | None:
    """Says why the weights cannot be read or copied. None if they can."""
    contents = files.contents
    if not files.has_weights:
        return f"{files.name} has a model's configs, and no weights."
    if contents.damage:
        return contents.damage[0]
    if contents.headers is None and not files.home.repository:
        return f"{contents.unseen[0]} {_LOAD_IT}"
    return None


def explain_no_rows(files: Checkpoint) -> str | None:
    """Says why the rows cannot be loaded from the files. It loads nothing, and needs no torch."""
    if files.rows:
        return None
    configs = files.contents.configs
    headers = files.contents.headers or {}
    if ADAPTER_CONFIG in configs:
        return f"An adapter's rows are those of its base. {_LOAD_IT}"
    if reason := explain_unreadable_files(files):
        return reason
    if has_quantized_tables(headers):
        return QUANTIZED
    if faults := find_table_faults(configs[MODEL_CONFIG], headers):
        return f"The weights are not whole: {faults[0]}."
    if not has_modeling_code(str(configs[MODEL_CONFIG].get("model_type"))):
        return f"This release of transformers has no code for that model. {_LOAD_IT}"
    # `tokview check` keeps torch from being imported, and still says what `--fix` would mend.
    if PathFinder.find_spec("torch") is None:
        return _NO_TORCH
    return None


def load_rows(files: Checkpoint) -> LoadedRows:
    """Reads the token tensors, unless they are read already. Of a hub model it fetches those."""
    if files.rows:
        return files.rows
    if reason := explain_no_rows(files):
        raise EditError(reason)
    if find_spec("torch") is None:
        raise EditError(_NO_TORCH)
    stamp = files.take_weights_stamp()
    hollow = load_hollow(files.contents.configs[MODEL_CONFIG], files.fetch_headers(), files.locate)
    files.rows = LoadedRows(hollow, stamp, hollow.size)
    return files.rows


def load_whole_model(files: Checkpoint) -> Any:
    """Loads the model as its files have it, for the caller alone."""
    reason = explain_no_rows(files)
    if reason is None and find_spec("torch") is None:
        reason = _NO_TORCH
    if reason:
        raise InputError(f"The model cannot be run from its files. {reason}")
    if files.is_copy or files.unsaved or find_changed_tensors(files):
        raise InputError("The model's files do not have your changes yet. Save them first.")
    architectures = files.contents.configs[MODEL_CONFIG].get("architectures")
    with failing_as(InputError, f"{files.name} could not be loaded"), silence_library():
        return load_model(files.name, architectures, files.hub_options)


def find_changed_tensors(files: Checkpoint) -> dict[str, NewTensor]:
    """Finds the token tensors that are no longer those in the files."""
    if files.rows is None:
        return {}
    headers = files.fetch_headers()
    changed = {}
    for name, tensor in files.rows.hollow.list_tensors().items():
        stored = locate_tensors(files.locate(headers[name].file))[name]
        if not stored.equals(tensor):
            changed[name] = tensor
    return changed


def read_whole_configs(files: Checkpoint) -> Configs:
    """Gives the configs with the edits made, and with the ids that they leave to their class."""
    stored = copy.deepcopy(files.edit_configs())
    config = stored[MODEL_CONFIG]
    with (
        failing_as(EditError, f"transformers cannot read the config of {files.name}"),
        silence_library(),
    ):
        defaults = Configs(build_config(config)).parts
    for where, fields in Configs(config).parts.items():
        assert isinstance(fields, dict)
        for name in ROLE_KEYS:
            if name not in fields and defaults.get(where, {}).get(name) is not None:
                fields[name] = defaults[where][name]
    return Configs(config, stored.get(GENERATION_CONFIG))


def copy_checkpoint(files: Checkpoint, row_map: RowMap, ids: Mapping[Key, Any]) -> Checkpoint:
    """Gives a model of the same files, with this map of rows and these ids applied."""
    rows = load_rows(files)
    copied = copy.copy(files)
    copied.is_copy = True
    copied.edits = {**files.edits, **ids}
    copied.rows = LoadedRows(rows.hollow.copy(row_map), rows.stamp, rows.stored_size)
    return copied


def has_rows_of_folder(files: Checkpoint, folder: Path) -> bool:
    """Tells whether a save into this folder would find rows that a sync has changed."""
    return not files.is_copy and files.folder == folder and bool(find_changed_tensors(files))


@dataclass(frozen=True)
class FilesTarget:
    """What a checkpoint's configs and rows should be. Only a save writes that to the files."""

    checkpoint: Checkpoint
    values: Mapping[Key, Any]
    rows: ModelTarget | None = None

    def prepare(self) -> tuple[list[Write], "FilesTarget"]:
        """Gives the writes, and the target that takes them back."""
        files = self.checkpoint
        before = {key: files.edits.get(key, files.stored(key)) for key in self.values}
        writes = [prepare_entries(vars(files), {"edits": {**files.edits, **self.values}})]
        rows_back = None
        if self.rows:
            row_writes, rows_back = self.rows.prepare()
            writes += row_writes
        return writes, FilesTarget(files, before, rows_back)
