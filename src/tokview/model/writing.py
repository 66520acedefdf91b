"""Changes a model's embedding rows and token ids, reversibly.

`resize_token_embeddings` is not used: it re-ties weights that were apart, which destroys one of
them, and it misses the bias of some heads.
"""

import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from tokview.backends.library_errors import failing_as
from tokview.core.errors import EditError
from tokview.core.plan import ModelPlan
from tokview.core.writes import Write, attribute
from tokview.model.reading import (
    configs,
    layer_rows,
    mean_row,
    model_rows,
    obstacle,
    token_layers,
    token_tensors,
)

_NO_ROOM = "The model's embeddings could not be resized"


@dataclass(frozen=True)
class ModelTarget:
    """What a model should become. It holds only the rows that change, so a history can keep it."""

    #: The history outlives the model, and must not keep gigabytes of weights alive.
    model: Callable[[], Any]
    rows_before: int
    rows: int
    row_ids: list[int]
    #: For each of the model's token tensors, the values of those rows.
    values: list[Any]
    #: By the name of a config or module, and of its attribute.
    settings: Mapping[tuple[str, str], Any]


def planned_target(model: Any, plan: ModelPlan) -> ModelTarget:
    row_ids, values = sorted({*plan.reset_rows, *plan.new_rows}), []
    if row_ids:
        _check_writable(model, resizes=bool(plan.new_rows))
        tensors = map(_by_row, _distinct_tensors(model))
        values = [_start_values(tensor, row_ids, plan.reset_rows) for tensor in tensors]
    settings = dict(_settings(model, plan.ids))
    return ModelTarget(weakref.ref(model), model_rows(model), plan.rows, row_ids, values, settings)


def _start_values(
    tensor: Any, row_ids: list[int], phrases: Mapping[int, Sequence[int] | None]
) -> Any:
    mean = mean_row(tensor)
    with failing_as(EditError, _NO_ROOM):
        values = mean.expand(len(row_ids), *mean.shape).clone()
    for at, id_ in enumerate(row_ids):
        if phrase := phrases.get(id_):
            values[at] = mean_row(tensor[list(phrase)])
    return values.to(tensor.dtype).cpu()


def has_frozen_rows(model: Any) -> bool:
    return not all(layer.weight.requires_grad for layer in token_layers(model))


def prepare_model(target: ModelTarget) -> tuple[list[Write], ModelTarget]:
    """The writes, and the target that takes them back. A model that is gone needs neither."""
    model = target.model()
    if model is None:
        return [], target
    holders = {**dict(model.named_modules()), **dict(configs(model))}
    writes, settings = [], {}
    for (where, name), value in target.settings.items():
        if where not in holders:
            raise EditError(f"The model's {where} was removed outside tokview.")
        writes += [attribute(owner, name, value) for owner in _owners(holders[where], name)]
        settings[where, name] = getattr(holders[where], name, None)
    rows, resizes = model_rows(model), target.rows != target.rows_before
    if not (target.row_ids or resizes):
        return writes, replace(target, settings=settings)
    if rows != target.rows_before:
        raise EditError(
            f"The model was resized outside tokview, from {target.rows_before:,} to {rows:,} rows."
        )
    _check_writable(model, resizes=resizes)
    tensors = _distinct_tensors(model)
    if len(tensors) != len(target.values):
        raise EditError("The embeddings and the output head were tied or untied outside tokview.")
    lost = sorted({*(id_ for id_ in target.row_ids if id_ < rows), *range(target.rows, rows)})
    displaced = [_by_row(tensor)[lost].cpu() for tensor in tensors]
    if resizes:
        writes += _resize(model, tensors, target)
    else:
        for tensor, new, old in zip(tensors, target.values, displaced, strict=True):
            put = partial(_put_rows, tensor, target.row_ids)
            writes.append(Write(partial(put, new), partial(put, old)))
    return writes, ModelTarget(target.model, target.rows, rows, lost, displaced, settings)


def _owners(holder: Any, name: str) -> list[Any]:
    """PEFT's wrappers pass a read on to the layers inside, but not an assignment."""
    if name != "padding_idx":
        return [holder]
    return [module for module in holder.modules() if name in vars(module)]


def _settings(
    model: Any, ids: Mapping[tuple[str, str], Any]
) -> Iterator[tuple[tuple[str, str], Any]]:
    """The ids, and the other places that hold the ones that they replace."""
    holders, layers = dict(configs(model)), token_layers(model)
    for (where, role), value in ids.items():
        old = getattr(holders[where], f"{role}_id", None)
        yield (where, f"{role}_id"), value
        if old is not None and getattr(holders[where], f"forced_{role}_id", None) == old:
            yield (where, f"forced_{role}_id"), value[0] if isinstance(value, list) else value
        if role == "pad_token" and old is not None:
            # That row gets no gradient, which matters when the old pad is also eos.
            for name, module in model.named_modules():
                if module in layers and getattr(module, "padding_idx", None) == old:
                    yield (name, "padding_idx"), value


def _check_writable(model: Any, *, resizes: bool) -> None:
    if reason := obstacle(model):
        raise EditError(reason)
    if resizes and len(set(map(layer_rows, token_layers(model)))) > 1:
        raise EditError(
            "The embeddings and the output head differ in size. Use the model's own methods."
        )


def _axis(tensor: Any) -> int:
    """BART's final_logits_bias is a single row with a column for each token."""
    return int(tensor.ndim == 2 and len(tensor) == 1)


def _distinct_tensors(model: Any) -> list[Any]:
    """A tensor that several layers share comes once."""
    return list({id(tensor): tensor for _, _, tensor in token_tensors(model)}.values())


def _by_row(tensor: Any) -> Any:
    """A writable view with the tokens along the first axis."""
    return tensor.detach().movedim(_axis(tensor), 0)


def _put_rows(tensor: Any, row_ids: list[int], values: Any) -> None:
    with failing_as(EditError, "The model's embeddings could not be written"):
        _by_row(tensor)[row_ids] = values.to(tensor.device, tensor.dtype)


def _resize(model: Any, tensors: list[Any], target: ModelTarget) -> Iterator[Write]:
    """The new tensors are filled here, so that committing only swaps them in."""
    resized = {}
    for tensor, values in zip(tensors, target.values, strict=True):
        resized[id(tensor)] = _with_rows(tensor, target.rows)
        _put_rows(resized[id(tensor)], target.row_ids, values)
    for layer in token_layers(model):
        size = "out_features" if hasattr(layer, "out_features") else "num_embeddings"
        yield attribute(layer, size, target.rows)
    for module, name, tensor in token_tensors(model):
        yield attribute(module, name, resized[id(tensor)])
    for holder, name in _vocabulary_sizes(model, target.rows_before):
        yield attribute(holder, name, target.rows)


def _with_rows(tensor: Any, rows: int) -> Any:
    import torch

    axis, shape = _axis(tensor), list(tensor.shape)
    kept, shape[axis] = min(rows, shape[axis]), rows
    with failing_as(EditError, _NO_ROOM):
        new = tensor.new_zeros(shape)
    new.narrow(axis, 0, kept).copy_(tensor.detach().narrow(axis, 0, kept))
    is_parameter = isinstance(tensor, torch.nn.Parameter)
    return torch.nn.Parameter(new, tensor.requires_grad) if is_parameter else new


def _vocabulary_sizes(model: Any, rows: int) -> Iterator[tuple[Any, str]]:
    """Each module or config, with the attribute in which it notes the number of rows."""
    holders = list(model.modules())
    for holder in holders:  # It grows as configs are found.
        for name, value in vars(holder).items():
            is_config = name == "config" or hasattr(type(value), "model_type")
            if "vocab_size" in name and name != "type_vocab_size" and value == rows:
                yield holder, name
            elif is_config and hasattr(value, "__dict__") and all(value is not h for h in holders):
                holders.append(value)
