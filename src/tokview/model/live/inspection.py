"""Reads a loaded model. torch is imported only once there is one."""

from typing import Any

from tokview.backends.library_errors import failing_as
from tokview.core.errors import InputError
from tokview.core.phrases import quote
from tokview.model.configs import Configs
from tokview.model.facts import ModelFacts, describe, task_of


def check_model(model: Any) -> None:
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


def core_of(model: Any) -> Any:
    """The transformers model inside any wrappers."""
    return next((part for part in model.modules() if is_transformers_class(type(part))), model)


def is_from_peft(module: Any) -> bool:
    return type(module).__module__.startswith("peft.")


def token_layers(model: Any) -> list[Any]:
    """The input embeddings and, if it has one, the output head."""
    layers = (model.get_input_embeddings(), model.get_output_embeddings())
    return [layer for layer in layers if _has_rows(layer)]


def _has_rows(layer: Any) -> bool:
    """Without reading the weight of a PEFT wrapper, which makes a merged copy."""
    return is_from_peft(layer) or hasattr(layer, "weight") or hasattr(layer, "out_features")


def layer_rows(layer: Any) -> int:
    """Sharded and quantized weights have other shapes, so there the layer's own figure counts."""
    layer = getattr(layer, "original_module", layer)
    declared = getattr(layer, "num_embeddings", None) or getattr(layer, "out_features", None)
    weight = getattr(layer, "weight", None)
    return int(declared if declared and tensor_obstacle(weight) else layer.weight.shape[0])


def configs_of(model: Any) -> Configs:
    rows = layer_rows(model.get_input_embeddings())
    return Configs(model.config, getattr(model, "generation_config", None), rows)


def model_facts(model: Any) -> ModelFacts:
    first, *head = map(layer_rows, token_layers(model))
    core = core_of(model)
    generates = hasattr(core, "generate") and getattr(core, "generation_config", None) is not None
    return describe(
        type(model).__name__,
        task_of(type(core).__name__, generates=generates),
        configs_of(model),
        {"the input layer": first},
        {"the output head": head[0]} if head else {},
        is_loaded=True,
    )


def is_plain_language_model(model: Any) -> bool:
    """It generates, and from text alone."""
    reads_text = getattr(core_of(model), "main_input_name", None) == "input_ids"
    has_one_part = len(configs_of(model).parts) == 1
    return reads_text and has_one_part and model_facts(model).task == "generate"


def tensor_obstacle(weight: Any) -> str | None:
    """Why its rows cannot be read."""
    import torch

    if getattr(weight, "is_meta", False):
        return "The embeddings are on the meta device and hold no values. Load them first."
    if hasattr(weight, "ds_id") or type(weight).__name__ == "DTensor":
        return "The embeddings are sharded across devices. Use the model before it is sharded."
    is_plain = type(weight) in (torch.nn.Parameter, torch.Tensor)
    if not (is_plain and weight.is_floating_point() and weight.element_size() > 1):
        return (
            "The embeddings or the output head are quantized. Use the full-precision model, save "
            "it, and quantize that."
        )
    return None


def obstacle(model: Any) -> str | None:
    """Why the embedding rows cannot be written."""
    for layer in token_layers(model):
        if is_from_peft(layer):
            return (
                f"PEFT has wrapped the embeddings or the output head in {type(layer).__name__}. "
                "Sync the base model first, then call get_peft_model."
            )
        if reason := tensor_obstacle(getattr(layer, "weight", None)):
            return reason
    return None
