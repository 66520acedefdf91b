"""Writes a loaded model or its adapter into a folder, and lists what that would write."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from tokview.backends.compat.model_code import to_stored_tensors
from tokview.backends.library_errors import failing_as, silence_library
from tokview.core.errors import SaveError
from tokview.core.file_names import GENERATION_CONFIG
from tokview.formats.hf.weights_files import ADAPTER, MODEL
from tokview.model.configs import GENERATION
from tokview.model.live.adapters import (
    get_active_adapter,
    is_peft_model,
    is_replaced,
    is_wrapped_by,
    needs_whole_embeddings,
    saves_an_adapter,
)
from tokview.model.live.inspection import (
    get_core,
    get_token_layers,
    is_from_peft,
)

_PEFT_PREFIX = "base_model.model."
#: Where PEFT's wrappers keep the layer that they wrap.
INSIDE_WRAPPERS = ("token_adapter", "base_layer", "original_module")


class Weights(NamedTuple):
    """One set of files that `save_pretrained` writes."""

    subfolder: str
    stem: str
    #: By their names in the files. They may be on the meta device.
    tensors: Mapping[str, Any]


def explain_unsavable(model: Any) -> str | None:
    """Says why the model's `save_pretrained` would write files that do not load, if it would."""
    if saves_an_adapter(model) or not any(map(is_from_peft, model.modules())):
        return None
    return (
        "PEFT has put its layers into this model. Attach the PeftModel that get_peft_model or "
        "PeftModel.from_pretrained returns, or the result of its merge_and_unload(), as model=."
    )


def get_adapter_subfolder(model: Any, name: str | None = None) -> str:
    """Gives the subfolder in which PEFT saves this adapter, or else the active one."""
    if not is_peft_model(model):
        return ""
    name = name or get_active_adapter(model)
    return "" if name == "default" else name


def list_weights(model: Any, changed: Sequence[int]) -> list[Weights]:
    """Lists what `write_model` would put into files. Nothing is copied."""
    with _calling_the_library("The model's tensors could not be listed"):
        if not saves_an_adapter(model):
            return [Weights("", MODEL, _list_stored_tensors(model))]
        names = list(model.peft_config) if is_peft_model(model) else [get_active_adapter(model)]
        return [
            Weights(
                get_adapter_subfolder(model, name),
                ADAPTER,
                _list_adapter_tensors(model, name, changed),
            )
            for name in names
        ]


def _list_stored_tensors(model: Any) -> dict[str, Any]:
    """Lists a model's tensors as its files would have them.

    transformers 5 renames and fuses tensors as it loads, and takes that back as it saves.
    """
    core = get_core(model)
    shapes = {name: tensor.to("meta") for name, tensor in core.state_dict().items()}
    return to_stored_tensors(core, shapes)


def _list_adapter_tensors(model: Any, name: str, changed: Sequence[int]) -> dict[str, Any]:
    from peft import get_peft_model_state_dict

    weights = get_peft_model_state_dict(model, adapter_name=name, save_embedding_layers=False)
    prefix = "" if is_peft_model(model) else _PEFT_PREFIX
    tensors = {prefix + key: tensor for key, tensor in weights.items()}
    if name == get_active_adapter(model) and needs_whole_embeddings(model, changed):
        tensors |= _list_base_tables(model, name)
    return tensors


def _list_base_tables(model: Any, adapter: str) -> dict[str, Any]:
    """Lists the embeddings and the head beneath an adapter, as named once it alone is loaded."""
    config = model.peft_config[adapter]
    tables: dict[str, Any] = {}
    paths = {module: path for path, module in get_core(model).named_modules()}
    for layer in get_token_layers(model):
        if is_replaced(layer):
            continue
        path = paths[layer]
        plain = layer
        while inner := _find_inner_name(plain):
            # Only this adapter's own wrappers will be there.
            if is_wrapped_by(plain, adapter):
                path += f".{inner}"
            plain = plain._modules[inner]
        prefix = "base_model." if config.is_prompt_learning else _PEFT_PREFIX
        tables |= {f"{prefix}{path}.{key}": value for key, value in plain.state_dict().items()}
    return tables


def _find_inner_name(layer: Any) -> str | None:
    """Finds the attribute in which a PEFT wrapper keeps its layer. None for a plain layer."""
    return next((name for name in INSIDE_WRAPPERS if name in layer._modules), None)


def write_model(
    model: Any, folder: Path, changed: Sequence[int], max_shard_size: int | str | None
) -> bool:
    """Saves the model or its adapter, and tells whether the files hold all embedding rows.

    `changed` are the rows that an adapter's base lacks.
    """
    options: dict[str, Any] = {"save_embedding_layers": False} if is_peft_model(model) else {}
    if max_shard_size is not None and not saves_an_adapter(model):
        options["max_shard_size"] = max_shard_size
    with _calling_the_library("Nothing was saved, because the model's save_pretrained failed"):
        model.save_pretrained(str(folder), **options)
        if not saves_an_adapter(model):
            return True
        if generation := getattr(model, GENERATION, None):
            # Its save_pretrained refuses settings that an adapter's own save never looks at.
            generation.to_json_file(folder / GENERATION_CONFIG, use_diff=True)
        if not needs_whole_embeddings(model, changed):
            return False
        file = folder / get_adapter_subfolder(model) / f"{ADAPTER}.safetensors"
        _add_tensors(file, _list_base_tables(model, get_active_adapter(model)))
    return True


def _add_tensors(file: Path, tensors: Mapping[str, Any]) -> None:
    """Adds tensors to one adapter's file.

    PEFT would add them to every adapter, under the names that all their wrappers give.
    """
    from safetensors.torch import load, save_file

    apart = {name: tensor.detach().cpu().clone().contiguous() for name, tensor in tensors.items()}
    save_file(load(file.read_bytes()) | apart, file, metadata={"format": "pt"})


@contextmanager
def _calling_the_library(failure: str) -> Iterator[None]:
    with failing_as(SaveError, failure), silence_library(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield
