"""What would stop transformers from loading a model's files. No weight is read."""

import re
from collections.abc import Collection, Iterator
from importlib.util import find_spec
from typing import Any, NamedTuple

from tokview.backends.compat.model_building import (
    build_config,
    build_generation_config,
    find_live_names,
    is_known_model_type,
)
from tokview.backends.library_errors import failing_as, silence_library
from tokview.core.errors import EditError, InputError
from tokview.core.file_names import GENERATION_CONFIG, MODEL_CONFIG
from tokview.model.configs import Configs
from tokview.model.files.checkpoint import Checkpoint
from tokview.model.files.headers import Headers, find_table_names
from tokview.model.live.hollow import build_from_settings

_IN_A_LAYER = re.compile(r"\.\d+\.")


class LoadingFaults(NamedTuple):
    """What is wrong with a model's files, in words."""

    #: Sentences on the configs that transformers refuses.
    configs: tuple[str, ...] = ()
    #: Phrases on tensors that are not as the config says. The token tables' rows are left out.
    tensors: tuple[str, ...] = ()
    #: The model_type, if the installed release lacks it.
    unknown_type: str | None = None


def find_loading_faults(files: Checkpoint) -> LoadingFaults:
    """Reads the configs as a load would. With torch, it also builds the model with no weights."""
    key = ("loading faults", repr(files.list_changes()))
    return files.contents.derive(key, lambda: _find_faults(files))


def _find_faults(files: Checkpoint) -> LoadingFaults:
    configs = files.edit_configs()
    settings = configs.get(MODEL_CONFIG)
    headers = files.edit_headers()
    has_layers = any(map(_IN_A_LAYER.search, headers))
    if settings is None or not has_layers or "auto_map" in settings:
        return LoadingFaults()
    if not settings.get("model_type"):
        return LoadingFaults((f"{MODEL_CONFIG} has no model_type.",))
    if not is_known_model_type(str(settings["model_type"])):
        return LoadingFaults(unknown_type=str(settings["model_type"]))
    try:
        with failing_as(InputError, f"transformers refuses {MODEL_CONFIG}"), silence_library():
            config = build_config(settings)
        with failing_as(InputError, f"transformers refuses {GENERATION_CONFIG}"), silence_library():
            build_generation_config(configs.get(GENERATION_CONFIG, {}))
    except InputError as error:
        return LoadingFaults((str(error),))
    heads = getattr(config, "num_attention_heads", None)
    if type(heads) is int and heads < 0:  # It builds and loads, and fails only when it runs.
        return LoadingFaults((f"{MODEL_CONFIG} gives the model {heads} attention heads.",))
    if find_spec("torch") is None:
        return LoadingFaults()
    try:
        model = build_from_settings(settings)
    except EditError as error:
        lacks_a_package = isinstance(error.__cause__, ImportError)
        return LoadingFaults() if lacks_a_package else LoadingFaults((error.reason,))
    is_quantized = any("quantization" in name for name in settings)
    if is_quantized:  # Packed tensors have other names and shapes.
        return LoadingFaults()
    return LoadingFaults(tensors=tuple(_compare_tensors(model, headers)))


def _compare_tensors(model: Any, headers: Headers) -> Iterator[str]:
    """Describes the stored tensors of another shape than the model's, and the missing layers."""
    live_names = find_live_names(model, headers)
    wanted = model.state_dict()
    tables = find_table_names(headers, Configs(model.config).size)
    for stored, live in live_names.items():
        if live is None:
            continue
        shape = list(headers[stored].shape)
        wanted_shape = list(wanted[live].shape)
        is_resized = stored in tables and shape[1:] == wanted_shape[1:]
        if shape != wanted_shape and not is_resized:
            yield f"{stored} has the shape {shape}, not {wanted_shape}"
    yield from _find_unread_layers(model, headers, live_names)
    if None in live_names.values():  # What a load fuses has no name of its own in the files.
        return
    found = set(live_names.values())
    places: dict[int, list[str]] = {}
    for name, tensor in model.named_parameters(remove_duplicate=False):
        if tensor.ndim > 1 and tensor.requires_grad and _IN_A_LAYER.search(name):
            places.setdefault(id(tensor), []).append(name)
    for tied in places.values():
        if found.isdisjoint(tied):
            yield f"{tied[0]} is missing"


def _find_unread_layers(model: Any, headers: Headers, read: Collection[str]) -> Iterator[str]:
    """Describes stored layers past the number that the config gives."""
    kinds = {_IN_A_LAYER.sub(".", name) for name in read if _IN_A_LAYER.search(name)}
    if not kinds:
        yield "the model has a place for none of the stored layers"
    # Some models store further layers that only other runtimes use, to predict several tokens.
    if re.search("nextn|mtp|shared_layers", model.config.to_json_string(use_diff=False)):
        return
    for name, header in headers.items():
        if name not in read and len(header.shape) == 2 and _IN_A_LAYER.sub(".", name) in kinds:
            yield f"the model has no place for {name}"
