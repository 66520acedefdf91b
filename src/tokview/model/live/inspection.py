"""Reads a loaded model. torch is imported only once there is one."""

import inspect
from dataclasses import replace
from functools import cache
from typing import Any

from tokview.backends.library_errors import failing_as
from tokview.core.errors import InputError
from tokview.core.phrases import quote
from tokview.model.configs import Configs
from tokview.model.facts import ModelFacts, collect_facts
from tokview.model.task import find_loaded_task

QUANTIZED = (
    "The embeddings or the output head are quantized. Use the full-precision model, save it, and "
    "quantize that."
)


def check_model(model: Any) -> None:
    """Refuses anything but a transformers model with token embeddings, or a wrapper of one."""
    if not (hasattr(model, "get_input_embeddings") and hasattr(model, "config")):
        raise InputError(
            "model= takes a transformers model, a PEFT wrapper of one, a folder or a hub name; "
            f"got {type(model).__name__}: {quote(model)}."
        )
    with failing_as(InputError, f"{type(model).__name__} has no token embeddings"):
        weight = model.get_input_embeddings().weight
    if weight.ndim > 2:
        raise InputError(
            f"{type(model).__name__} has no token embeddings: its input layer is a convolution"
        )


def is_transformers_class(cls: type) -> bool:
    return any(base.__name__ == "PreTrainedModel" for base in cls.__mro__[1:])


def get_core(model: Any) -> Any:
    """Gives the transformers model inside any wrappers."""
    return next((part for part in model.modules() if is_transformers_class(type(part))), model)


def is_from_peft(module: Any) -> bool:
    return type(module).__module__.startswith("peft.")


def get_token_layers(model: Any) -> list[Any]:
    """Gives the input embeddings and, if it has one, the output head."""
    layers = (model.get_input_embeddings(), model.get_output_embeddings())
    return [layer for layer in layers if _has_rows(layer)]


def _has_rows(layer: Any) -> bool:
    """Tells whether a layer has rows. Reading a PEFT wrapper's weight would make a merged copy."""
    return is_from_peft(layer) or hasattr(layer, "weight") or hasattr(layer, "out_features")


def count_layer_rows(layer: Any) -> int:
    """Counts the rows of the input embeddings or of the head."""
    layer = getattr(layer, "original_module", layer)
    declared = getattr(layer, "num_embeddings", None) or getattr(layer, "out_features", None)
    # Sharded and quantized weights have other shapes, so there the layer's own figure counts.
    if declared and explain_unreadable(getattr(layer, "weight", None)):
        return int(declared)
    return int(layer.weight.shape[0])


def read_configs(model: Any) -> Configs:
    """Gives the configs of a loaded model."""
    rows = count_layer_rows(model.get_input_embeddings())
    return Configs(model.config, getattr(model, "generation_config", None), rows)


def read_model_facts(model: Any) -> ModelFacts:
    """Works out the facts of a loaded model."""
    input_rows, *head_rows = map(count_layer_rows, get_token_layers(model))
    facts = collect_facts(
        type(model).__name__,
        find_loaded_task(get_core(model)),
        read_configs(model),
        inputs={"the input layer": input_rows},
        heads={"the output head": head_rows[0]} if head_rows else {},
        is_loaded=True,
    )
    core_class: type = type(get_core(model))
    input_names = _find_input_names(core_class, generates=facts.task == "generate")
    return replace(facts, input_names=input_names)


@cache
def _find_input_names(model_class: Any, *, generates: bool) -> frozenset[str] | None:
    """Finds the keys that a class takes. `generate` refuses those that no signature names."""
    if getattr(model_class, "main_input_name", None) != "input_ids":
        return None
    parameters = list(inspect.signature(model_class.forward).parameters.values())
    if generates and hasattr(model_class, "prepare_inputs_for_generation"):
        prepare = model_class.prepare_inputs_for_generation
        parameters += inspect.signature(prepare).parameters.values()
    elif any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return None
    return frozenset(parameter.name for parameter in parameters)


def is_plain_language_model(model: Any) -> bool:
    """Tells whether it generates, and from text alone."""
    reads_text = getattr(get_core(model), "main_input_name", None) == "input_ids"
    has_one_part = len(read_configs(model).parts) == 1
    return reads_text and has_one_part and read_model_facts(model).task == "generate"


def explain_unreadable(weight: Any) -> str | None:
    """Says why a tensor's rows cannot be read. None if they can."""
    import torch

    if getattr(weight, "is_meta", False):
        return "The embeddings are on the meta device and hold no values. Load them first."
    if hasattr(weight, "ds_id") or type(weight).__name__ == "DTensor":
        return "The embeddings are sharded across devices. Use the model before it is sharded."
    is_plain = type(weight) in (torch.nn.Parameter, torch.Tensor)
    if not (is_plain and weight.is_floating_point() and weight.element_size() > 1):
        return QUANTIZED
    return None


def explain_unwritable(model: Any) -> str | None:
    """Says why a model's embedding rows cannot be written. None if they can."""
    for layer in get_token_layers(model):
        if is_from_peft(layer):
            return (
                f"PEFT has wrapped the embeddings or the output head in {type(layer).__name__}. "
                "Sync the base model first, then call get_peft_model."
            )
        if reason := explain_unreadable(getattr(layer, "weight", None)):
            return reason
    return None
