"""Reads a model's embedding sizes and token ids. torch is imported only once a model exists."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from tokview.errors import InputError
from tokview.hf.boundary import failing_as
from tokview.phrases import quote

ID_ROLES = ("bos_token", "eos_token", "pad_token")
_CHUNK_ROWS = 8192


@dataclass(frozen=True)
class ModelFacts:
    name: str
    #: The smaller of the input embeddings and the output head.
    rows: int
    #: Such as {("generation_config", "eos_token"): [2, 5]}.
    ids: dict[tuple[str, str], int | list[int] | None]


def check_model(model: Any) -> None:
    if not (hasattr(model, "get_input_embeddings") and hasattr(model, "config")):
        raise InputError(
            f"model= takes a transformers model or a PEFT wrapper of one; got "
            f"{type(model).__name__}: {quote(model)}."
        )
    with failing_as(InputError, f"{type(model).__name__} has no token embeddings"):
        if token_layers(model)[0].weight.ndim > 2:
            raise ValueError("its input layer is a convolution")


def token_layers(model: Any) -> list[Any]:
    """The input embeddings, then the output head if there is one."""
    head = model.get_output_embeddings()
    return [model.get_input_embeddings(), *([] if head is None else [head])]


def layer_rows(layer: Any) -> int:
    """Sharded and quantized weights have other shapes, so the layer's own figure comes first."""
    declared = getattr(layer, "num_embeddings", None) or getattr(layer, "out_features", None)
    return int(declared or layer.weight.shape[0])


def configs(model: Any) -> Iterator[tuple[str, Any]]:
    config = model.config
    text = getattr(config, "text_config", None)
    if text is None or any(getattr(config, f"{role}_id", None) is not None for role in ID_ROLES):
        yield "config", config
    if text is not None:
        yield "config.text_config", text
    if (generation := getattr(model, "generation_config", None)) is not None:
        yield "generation_config", generation


def model_facts(model: Any) -> ModelFacts:
    return ModelFacts(
        name=type(model).__name__,
        rows=min(map(layer_rows, token_layers(model))),
        ids={
            (where, role): getattr(config, f"{role}_id", None)
            for where, config in configs(model)
            for role in ID_ROLES
        },
    )


def obstacle(model: Any) -> str | None:
    """Why the embedding rows cannot be read or written."""
    import torch

    for layer in token_layers(model):
        kind = type(layer)
        if kind.__module__.startswith("peft."):
            return (
                f"PEFT has wrapped the embeddings or the output head in {kind.__name__}. "
                "Sync the base model first, then call get_peft_model."
            )
        weight = getattr(layer, "weight", None)
        if getattr(weight, "is_meta", False):
            return "The embeddings are on the meta device and hold no values. Load them first."
        if hasattr(weight, "ds_id") or type(weight).__name__ == "DTensor":
            return "The embeddings are sharded across devices. Sync the model before sharding it."
        plain = isinstance(layer, torch.nn.Embedding | torch.nn.Linear)
        if not (plain and type(weight) is torch.nn.Parameter and _is_float(weight)):
            return (
                f"The embeddings or the output head are quantized ({kind.__name__}). Sync the "
                "full-precision model, save it, and quantize that."
            )
    return None


def _is_float(weight: Any) -> bool:
    return bool(weight.is_floating_point() and weight.element_size() > 1)


def mean_row(tensor: Any) -> Any:
    """In chunks, so that a half-precision matrix is never copied whole as float32."""
    total = sum(chunk.float().sum(0) for chunk in tensor.detach().split(_CHUNK_ROWS))
    return total / len(tensor)


def distances_from_mean(model: Any, ids: Collection[int]) -> dict[int, float]:
    """Each row's distance from the mean row, as a share of the typical row's."""
    if obstacle(model):
        return {}
    weight = model.get_input_embeddings().weight.detach()
    mean = mean_row(weight)
    typical = (weight[:: max(1, len(weight) // 4096)].float() - mean).norm(dim=1).median()
    return {i: float((weight[i].float() - mean).norm() / typical) for i in ids if i < len(weight)}
