"""Compares a loaded model with files, of which it reads only single rows."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from safetensors import safe_open

from tokview.core.file_names import ADAPTER_CONFIG, MODEL_CONFIG
from tokview.core.phrases import quote
from tokview.core.writes import ABSENT
from tokview.formats.hf.weights_files import TensorHeader
from tokview.model.facts import as_id_list
from tokview.model.files.checkpoint import Checkpoint
from tokview.model.live.adapters import (
    get_active_adapter,
    is_replaced,
    needs_whole_embeddings,
    saves_an_adapter,
)
from tokview.model.live.inspection import (
    explain_unreadable,
    get_core,
    get_token_layers,
    read_model_facts,
)
from tokview.model.live.saving_weights import (
    INSIDE_WRAPPERS,
    explain_unsavable,
    get_adapter_subfolder,
)

_ROWS_AT_ONCE = 1024


def explain_mismatch(model: Any, folder: Path, changed: Sequence[int]) -> str | None:
    """Says why a folder's files are not this model, as far as its tokens go. None if they are.

    `changed` are the rows to compare, beside the first and the last.
    """
    if reason := explain_unsavable(model):
        return reason
    files = Checkpoint(folder / get_adapter_subfolder(model))
    contents = files.contents
    if problems := [*contents.damage, *contents.unseen]:
        return problems[0]
    config = ADAPTER_CONFIG if saves_an_adapter(model) else MODEL_CONFIG
    if config not in contents.configs or contents.headers is None:
        return f"{config} or the weights are missing."
    if not saves_an_adapter(model) and (problem := _explain_config_mismatch(model, files)):
        return problem
    for name, tensor, ids in _list_token_tensors(model, changed):
        if not _is_stored(files.folder, contents.headers, tensor, ids):
            return f"No tensor has the shape {tuple(tensor.shape)} and the rows of {name}."
    return None


def _explain_config_mismatch(model: Any, files: Checkpoint) -> str | None:
    if faults := files.facts().shape_faults:
        return f"{faults[0]}."
    for key, value in read_model_facts(model).values.items():
        stored = files.stored(key)
        # save_pretrained leaves a default out of a nested config.
        if stored is ABSENT and (value is None or "." in key[0]):
            continue
        if as_id_list(stored) != as_id_list(value):
            shown = "missing" if stored is ABSENT else quote(stored)
            return f"{'.'.join(key)} is {shown}, not {quote(value)}."
    return None


def _list_token_tensors(model: Any, changed: Sequence[int]) -> Iterator[tuple[str, Any, list[int]]]:
    """Gives the name of each tensor that the files must hold, itself, and the rows to compare."""
    layers = get_token_layers(model)
    adapter = get_active_adapter(model) if saves_an_adapter(model) else None
    is_whole = adapter is None or needs_whole_embeddings(model, changed)
    names = {module: name for name, module in get_core(model).named_modules()}
    tensors: dict[int, tuple[str, Any]] = {}
    for layer in layers:
        for part, tensor in layer.named_parameters():
            inside_adapter = adapter is not None and adapter in part.split(".")
            is_base = part.rpartition(".")[2] in ("weight", "bias") and _is_own(part)
            if inside_adapter or (is_whole and is_base and not is_replaced(layer)):
                tensors.setdefault(id(tensor), (f"{names.get(layer)}.{part}", tensor))
    for name, tensor in tensors.values():
        if len(tensor) and not explain_unreadable(tensor):
            yield name, tensor.detach(), _choose_rows(len(tensor), changed)


def _choose_rows(rows: int, changed: Sequence[int]) -> list[int]:
    """Chooses the rows to compare. A short tensor, such as an adapter's, is compared whole."""
    if rows <= len(changed):
        return list(range(rows))
    present = [id_ for id_ in changed if id_ < rows]
    return sorted({0, rows - 1, *present})


def _is_own(part: str) -> bool:
    """Tells whether a parameter is the layer's own: not an adapter's, nor an inner layer's."""
    return all(name in INSIDE_WRAPPERS for name in part.split(".")[:-1])


def _is_stored(
    folder: Path, headers: Mapping[str, TensorHeader], tensor: Any, ids: Sequence[int]
) -> bool:
    """Tells whether some tensor in the files has this one's shape, and its rows at `ids`."""
    for name, header in headers.items():
        if header.shape == tensor.shape and _has_rows(folder / header.file, name, tensor, ids):
            return True
    return False


def _has_rows(path: Path, name: str, tensor: Any, ids: Sequence[int]) -> bool:
    with safe_open(path, "pt") as file:
        stored = file.get_slice(name)
        for rows in _group_into_slices(ids):
            live = tensor[rows].cpu()
            if not stored[rows].to(live.dtype).nan_to_num().equal(live.nan_to_num()):
                return False
    return True


def _group_into_slices(ids: Sequence[int]) -> list[slice]:
    """Groups sorted ids into short runs of neighbours, each of which is read at once."""
    runs: list[slice] = []
    for id_ in ids:
        if runs and runs[-1].stop == id_ and id_ - runs[-1].start < _ROWS_AT_ONCE:
            runs[-1] = slice(runs[-1].start, id_ + 1)
        else:
            runs.append(slice(id_, id_ + 1))
    return runs
