"""Reads a model's embedding sizes and token ids. torch is imported only once a model exists."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from tokview.backends.library_errors import failing_as
from tokview.core.errors import InputError
from tokview.core.phrases import quote
from tokview.core.plan import IdValue

ID_ROLES = ("bos_token", "eos_token", "pad_token")
_CHUNK_ROWS = 8192
_TOKEN_TABLE = re.compile(r"(^|\.)(embed_tokens\w*|shared|wte|word_embeddings)$")


@dataclass(frozen=True)
class ModelFacts:
    name: str
    #: The smaller of the input embeddings and the output head.
    rows: int
    #: Such as {("generation_config", "eos_token"): [2, 5]}.
    ids: dict[tuple[str, str], IdValue]


def check_model(model: Any) -> None:
    if not (hasattr(model, "get_input_embeddings") and hasattr(model, "config")):
        raise InputError(
            f"model= takes a transformers model or a PEFT wrapper of one; got "
            f"{type(model).__name__}: {quote(model)}."
        )
    with failing_as(InputError, f"{type(model).__name__} has no token embeddings"):
        weight = model.get_input_embeddings().weight
    if weight.ndim > 2:
        raise InputError(
            f"{type(model).__name__} has no token embeddings: its input layer is a convolution"
        )


def token_layers(model: Any) -> list[Any]:
    """The input embeddings, those of an encoder and a decoder, and the output head."""
    import torch

    first, head = model.get_input_embeddings(), model.get_output_embeddings()
    others = (
        module
        for name, module in model.named_modules()
        if isinstance(module, torch.nn.Embedding)
        and _TOKEN_TABLE.search(name)
        and module.num_embeddings == layer_rows(first)
    )
    return list(dict.fromkeys([first, *others, *([] if head is None else [head])]))


def token_tensors(model: Any) -> list[tuple[Any, str, Any]]:
    """Each module, attribute and tensor that has an entry for every token."""
    layers, head = token_layers(model), model.get_output_embeddings()
    found = [
        (layer, name, getattr(layer, name, None)) for layer in layers for name in ("weight", "bias")
    ]
    # Some heads keep their bias on a module further out.
    outer = [
        m for m in model.modules() if head is not None and m is not head and head in m.modules()
    ]
    for module in outer:
        own = [*module._parameters.items(), *module._buffers.items()]
        found += [
            (module, name, tensor)
            for name, tensor in own
            if "bias" in name and tensor is not None and tensor.numel() == layer_rows(head)
        ]
    return [place for place in found if place[2] is not None]


def model_rows(model: Any) -> int:
    layers = (model.get_input_embeddings(), model.get_output_embeddings())
    return min(layer_rows(layer) for layer in layers if layer is not None)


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
        rows=model_rows(model),
        ids={
            (where, role): getattr(config, f"{role}_id", None)
            for where, config in configs(model)
            for role in ID_ROLES
            if role != "pad_token" or where == "generation_config" or not _counts_from_pad(model)
        },
    )


def _counts_from_pad(model: Any) -> bool:
    """RoBERTa's kin number their positions from the pad id, so another id would break them."""
    embeddings = getattr(getattr(model, "base_model", None), "embeddings", None)
    positions = getattr(embeddings, "position_embeddings", None)
    return getattr(positions, "padding_idx", None) is not None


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
