"""Compares a loaded model with files, of which it reads only single rows."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from safetensors import safe_open

from tokview.core.file_names import ADAPTER_CONFIG, MODEL_CONFIG
from tokview.core.phrases import quote
from tokview.core.writes import ABSENT
from tokview.formats.hf.weights_files import Header
from tokview.model.facts import listed_ids
from tokview.model.files.checkpoint import Checkpoint
from tokview.model.live.adapters import (
    active_adapter,
    is_replaced,
    needs_whole_embeddings,
    saves_an_adapter,
)
from tokview.model.live.inspection import (
    core_of,
    model_facts,
    tensor_obstacle,
    token_layers,
)
from tokview.model.live.saving_weights import INSIDE_WRAPPERS, adapter_subfolder, writing_obstacle

_ROWS_AT_ONCE = 1024


def mismatch(model: Any, folder: Path, changed: Sequence[int]) -> str | None:
    """Why the files are not this model, as far as its tokens go."""
    if reason := writing_obstacle(model):
        return reason
    files = Checkpoint(folder / adapter_subfolder(model))
    contents = files.contents
    if problems := [*contents.damage, *contents.unseen]:
        return problems[0]
    config = ADAPTER_CONFIG if saves_an_adapter(model) else MODEL_CONFIG
    if config not in contents.configs or contents.headers is None:
        return f"{config} or the weights are missing."
    if not saves_an_adapter(model) and (problem := _config_mismatch(model, files)):
        return problem
    for name, tensor, ids in _token_tensors(model, changed):
        alike = [n for n, header in contents.headers.items() if header.shape == tensor.shape]
        if not any(_has_rows(files.folder, n, contents.headers[n], tensor, ids) for n in alike):
            return f"No tensor has the shape {tuple(tensor.shape)} and the rows of {name}."
    return None


def _config_mismatch(model: Any, files: Checkpoint) -> str | None:
    if faults := files.facts().shape_faults:
        return f"{faults[0]}."
    for key, value in model_facts(model).values.items():
        stored = files.stored(key)
        # save_pretrained leaves a default out of a nested config.
        if stored is ABSENT and (value is None or "." in key[0]):
            continue
        if listed_ids(stored) != listed_ids(value):
            has = "missing" if stored is ABSENT else quote(stored)
            return f"{'.'.join(key)} is {has}, not {quote(value)}."
    return None


def _token_tensors(model: Any, changed: Sequence[int]) -> Iterator[tuple[str, Any, list[int]]]:
    """Each one that the files must hold, with the rows to compare."""
    layers = token_layers(model)
    adapter = active_adapter(model) if saves_an_adapter(model) else None
    is_whole = adapter is None or needs_whole_embeddings(model, changed)
    names = {module: name for name, module in core_of(model).named_modules()}
    tensors: dict[int, tuple[str, Any]] = {}
    for layer in layers:
        for part, tensor in layer.named_parameters():
            inside_adapter = adapter is not None and adapter in part.split(".")
            is_base = part.rpartition(".")[2] in ("weight", "bias") and _is_own(part)
            if inside_adapter or (is_whole and is_base and not is_replaced(layer)):
                tensors.setdefault(id(tensor), (f"{names.get(layer)}.{part}", tensor))
    for name, tensor in tensors.values():
        if len(tensor) and not tensor_obstacle(tensor):
            ends = (0, len(tensor) - 1)
            is_short = len(tensor) <= len(changed)
            wanted = range(len(tensor)) if is_short else (i for i in changed if i < len(tensor))
            yield name, tensor.detach(), sorted({*ends, *wanted})


def _is_own(part: str) -> bool:
    """Not of an adapter, nor of a layer inside a head that has several."""
    return all(name in INSIDE_WRAPPERS for name in part.split(".")[:-1])


def _has_rows(folder: Path, name: str, header: Header, tensor: Any, ids: Sequence[int]) -> bool:
    with safe_open(folder / header.file, "pt") as file:
        stored = file.get_slice(name)
        for _, pairs in groupby(enumerate(ids), lambda p: (p[1] - p[0], p[0] // _ROWS_AT_ONCE)):
            run = [id_ for _, id_ in pairs]
            rows = slice(run[0], run[-1] + 1)
            live = tensor[rows].cpu()
            if not stored[rows].to(live.dtype).nan_to_num().equal(live.nan_to_num()):
                return False
    return True
