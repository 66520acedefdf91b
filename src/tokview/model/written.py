"""Writes a loaded model, and compares it with files, of which it reads only single rows."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from safetensors import safe_open

from tokview.backends.library_errors import failing_as, library_silenced
from tokview.core.errors import SaveError
from tokview.core.file_names import ADAPTER_CONFIG, MODEL_CONFIG
from tokview.core.phrases import quote
from tokview.core.writes import ABSENT
from tokview.formats.weights_files import Header
from tokview.model.adapters import is_peft_model, needs_whole_embeddings
from tokview.model.checkpoint import Checkpoint
from tokview.model.configs import GENERATION
from tokview.model.facts import listed_ids
from tokview.model.reading import (
    core_of,
    is_from_peft,
    model_facts,
    tensor_obstacle,
    token_layers,
)

_ROWS_AT_ONCE = 1024


def writing_obstacle(model: Any) -> str | None:
    if is_peft_model(model) or not any(map(is_from_peft, model.modules())):
        return None
    return (
        "PEFT has put its layers into this model. Attach the PeftModel that get_peft_model or "
        "PeftModel.from_pretrained returns, or the result of its merge_and_unload(), as model=."
    )


def adapter_subfolder(model: Any) -> str:
    """PEFT saves an adapter that has a name under that name."""
    is_named = is_peft_model(model) and model.active_adapter != "default"
    return str(model.active_adapter) if is_named else ""


def write_model(model: Any, folder: Path, changed: Sequence[int]) -> bool:
    """`changed` are the rows that an adapter's base lacks. Returns whether it holds all rows."""
    options = {}
    if is_peft_model(model):
        options["save_embedding_layers"] = needs_whole_embeddings(model, changed)
    with (
        failing_as(SaveError, "Nothing was saved, because the model's save_pretrained failed"),
        library_silenced(),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        model.save_pretrained(str(folder), **options)
        if options and (generation := getattr(model, GENERATION, None)):
            generation.save_pretrained(str(folder))
    return options.get("save_embedding_layers", True)


def mismatch(model: Any, folder: Path, changed: Sequence[int]) -> str | None:
    """Why the files are not this model, as far as its tokens go."""
    if reason := writing_obstacle(model):
        return reason
    files = Checkpoint(folder / adapter_subfolder(model))
    contents = files.contents
    if problems := [*contents.damage, *contents.unseen]:
        return problems[0]
    config = ADAPTER_CONFIG if is_peft_model(model) else MODEL_CONFIG
    if config not in contents.configs or contents.headers is None:
        return f"{config} or the weights are missing."
    if not is_peft_model(model) and (problem := _config_mismatch(model, files)):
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
    is_whole = not is_peft_model(model) or needs_whole_embeddings(model, changed)
    names = {module: name for name, module in core_of(model).named_modules()}
    tensors: dict[int, tuple[str, Any]] = {}
    for layer in layers:
        for part, tensor in layer.named_parameters():
            inside_adapter = is_peft_model(model) and f".{model.active_adapter}" in f".{part}"
            is_replaced = hasattr(layer, "modules_to_save")
            is_base = part.rpartition(".")[2] in ("weight", "bias") and "lora_" not in part
            if inside_adapter or (is_whole and is_base and not is_replaced and _is_own(part)):
                tensors.setdefault(id(tensor), (f"{names.get(layer)}.{part}", tensor))
    for name, tensor in tensors.values():
        if len(tensor) and not tensor_obstacle(tensor):
            ends = (0, len(tensor) - 1)
            is_short = len(tensor) <= len(changed)
            wanted = range(len(tensor)) if is_short else (i for i in changed if i < len(tensor))
            yield name, tensor.detach(), sorted({*ends, *wanted})


def _is_own(part: str) -> bool:
    """Not of a layer inside a head that has several."""
    return part.count(".") == 0 or "base_layer" in part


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
