"""Changes a model's embedding rows and token ids, reversibly.

`resize_token_embeddings` is not used: it re-ties weights that were apart, which destroys one of
them, and it misses the bias of some heads.
"""

import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tokview.backends.library_errors import failing_as
from tokview.core.errors import EditError
from tokview.model.reading import (
    configs,
    layer_rows,
    mean_row,
    model_rows,
    obstacle,
    token_layers,
    token_tensors,
)


class ModelChange:
    """What a model should become. `swap()` puts that in place and keeps what it displaced."""

    def __init__(
        self,
        model: Any,
        rows: int,
        ids: Mapping[tuple[str, str], Any],
        resets: Mapping[int, Sequence[int] | None],
    ) -> None:
        # The history outlives the model, and must not keep gigabytes of weights alive.
        self._model = weakref.ref(model)
        self._rows, self._left_at = rows, model_rows(model)
        self._settings = dict(_settings(model, ids))
        self._row_ids = sorted({*resets, *range(self._left_at, rows)})
        self._values: list[Any] = []
        if self._row_ids:
            _check_writable(model, resizes=rows != self._left_at)
            self._values = [self._start_values(t, resets) for t in _by_row(model)]

    def _start_values(self, tensor: Any, resets: Mapping[int, Sequence[int] | None]) -> Any:
        mean = mean_row(tensor)
        values = mean.expand(len(self._row_ids), *mean.shape).clone()
        for at, id_ in enumerate(self._row_ids):
            if phrase := resets.get(id_):
                values[at] = mean_row(tensor[list(phrase)])
        return values.to(tensor.dtype).cpu()

    @property
    def leaves_frozen_rows(self) -> bool:
        layers = token_layers(self._model()) if self._row_ids else []
        return not all(layer.weight.requires_grad for layer in layers)

    def swap(self) -> None:
        """Applies, undoes and redoes in turn. A model that is gone needs neither."""
        model = self._model()
        if model is None:
            return
        if self._row_ids:
            with failing_as(EditError, "The model's embeddings could not be resized"):
                self._swap_rows(model)
        holders = {**dict(model.named_modules()), **dict(configs(model))}
        for (where, name), value in self._settings.items():
            self._settings[where, name] = getattr(holders[where], name, None)
            setattr(holders[where], name, value)

    def _swap_rows(self, model: Any) -> None:
        rows = model_rows(model)
        if self._left_at != rows:
            raise EditError(
                f"The model was resized outside tokview, from {self._left_at:,} to {rows:,} rows."
            )
        _check_writable(model, resizes=self._rows != rows)
        present = [id_ for id_ in self._row_ids if id_ < rows]
        displaced = [tensor[present].cpu() for tensor in _by_row(model)]
        if self._rows != rows:
            _resize(model, rows, self._rows)
        wanted = [id_ for id_ in self._row_ids if id_ < self._rows]
        for tensor, values in zip(_by_row(model), self._values, strict=True):
            tensor[wanted] = values.to(tensor.device, tensor.dtype)
        self._left_at, self._rows, self._values = self._rows, rows, displaced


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


def _by_row(model: Any) -> list[Any]:
    """Writable views with the tokens along the first axis. A shared tensor comes once."""
    distinct = {id(tensor): tensor for _, _, tensor in token_tensors(model)}
    return [tensor.detach().movedim(_axis(tensor), 0) for tensor in distinct.values()]


def _resize(model: Any, old_rows: int, rows: int) -> None:
    import torch

    places, resized = token_tensors(model), {}
    for _, _, tensor in places:  # Everything is allocated before anything is replaced.
        if id(tensor) not in resized:
            axis, kept = _axis(tensor), min(rows, old_rows)
            new = tensor.new_zeros(
                [rows if n == axis else size for n, size in enumerate(tensor.shape)]
            )
            new.narrow(axis, 0, kept).copy_(tensor.detach().narrow(axis, 0, kept))
            is_parameter = isinstance(tensor, torch.nn.Parameter)
            resized[id(tensor)] = (
                torch.nn.Parameter(new, tensor.requires_grad) if is_parameter else new
            )
    for layer in token_layers(model):
        setattr(layer, "out_features" if hasattr(layer, "out_features") else "num_embeddings", rows)
    for module, name, tensor in places:
        setattr(module, name, resized[id(tensor)])
    holders = [*model.modules(), *(vars(module).get("config") for module in model.modules())]
    for holder in holders:  # It grows as nested configs are found.
        for name, value in list(getattr(holder, "__dict__", {}).items()):
            if "vocab_size" in name and name != "type_vocab_size" and value == old_rows:
                setattr(holder, name, rows)
            elif hasattr(type(value), "model_type") and not any(value is seen for seen in holders):
                holders.append(value)
