"""Changes a model's embedding rows and token ids, reversibly."""

import inspect
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

from tokview.errors import EditError
from tokview.hf.boundary import failing_as
from tokview.hf.model import configs, layer_rows, mean_row, obstacle, token_layers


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
        self._rows, self._ids = rows, dict(ids)
        old_rows = min(map(layer_rows, token_layers(model)))
        self._left_at = old_rows
        self._row_ids = sorted({*resets, *range(old_rows, rows)})
        self._values: list[Any] = []
        if self._row_ids:
            _check_writable(model)
            self._values = [self._start_values(t, resets) for t in _row_tensors(model)]

    def _start_values(self, tensor: Any, resets: Mapping[int, Sequence[int] | None]) -> Any:
        mean = mean_row(tensor)
        values = mean.expand(len(self._row_ids), *mean.shape).clone()
        for at, id_ in enumerate(self._row_ids):
            if phrase := resets.get(id_):
                values[at] = mean_row(tensor[list(phrase)])
            elif id_ < len(tensor) and id_ not in resets:
                values[at] = tensor[id_].detach()  # The larger of two unequal matrices has it.
        return values.to(tensor.dtype).cpu()

    @property
    def leaves_frozen_rows(self) -> bool:
        model = self._model()
        return bool(self._row_ids) and not all(t.requires_grad for t in _row_tensors(model))

    def swap(self) -> None:
        """Applies, undoes and redoes in turn. A model that is gone needs neither."""
        model = self._model()
        if model is None:
            return
        if self._row_ids:
            _check_writable(model)
            with failing_as(EditError, "The model's embeddings could not be resized"):
                self._swap_rows(model)
        holders = dict(configs(model))
        for (where, role), value in self._ids.items():
            self._ids[where, role] = getattr(holders[where], f"{role}_id", None)
            setattr(holders[where], f"{role}_id", value)

    def _swap_rows(self, model: Any) -> None:
        rows = min(map(layer_rows, token_layers(model)))
        if self._left_at != rows:
            raise EditError(
                f"The model was resized outside tokview, from {self._left_at:,} to {rows:,} rows."
            )
        present = [id_ for id_ in self._row_ids if id_ < rows]
        displaced = [tensor.detach()[present].cpu() for tensor in _row_tensors(model)]
        if self._rows != rows:
            _resize(model, self._rows, rows)
        wanted = [id_ for id_ in self._row_ids if id_ < self._rows]
        for tensor, values in zip(_row_tensors(model), self._values, strict=True):
            tensor.data[wanted] = values.to(tensor.device, tensor.dtype)
        self._left_at, self._rows, self._values = self._rows, rows, displaced


def _check_writable(model: Any) -> None:
    if reason := obstacle(model):
        raise EditError(reason)


def _row_tensors(model: Any) -> list[Any]:
    """Every tensor with one row a token; tied ones come once."""
    found = (getattr(layer, n, None) for layer in token_layers(model) for n in ("weight", "bias"))
    return list({id(tensor): tensor for tensor in found if tensor is not None}.values())


def _resize(model: Any, rows: int, old_rows: int) -> None:
    import torch

    layers = token_layers(model)
    if len(set(map(layer_rows, layers))) > 1:
        raise EditError(
            "The input embeddings and the output head differ in size, and resizing would make "
            "them equal. Resize this model with its own methods."
        )
    base = model.get_base_model() if hasattr(model, "get_base_model") else model
    tied = layers[0].weight is layers[-1].weight
    trainable = [tensor.requires_grad for tensor in _row_tensors(model)]
    holders = [c for c in (base.config, getattr(base.config, "text_config", None)) if c]
    declared = [(c, c.tie_word_embeddings) for c in holders if hasattr(c, "tie_word_embeddings")]
    parameters = inspect.signature(base.resize_token_embeddings).parameters
    options = {"mean_resizing": False} if "mean_resizing" in parameters else {}
    if not tied:
        for config, _ in declared:
            config.tie_word_embeddings = False  # Or resizing re-ties weights untied by hand.
    try:
        with torch.random.fork_rng(devices=[]):  # New rows are drawn before we overwrite them.
            base.resize_token_embeddings(rows, **options)
    except BaseException:
        if layer_rows(model.get_input_embeddings()) > old_rows:
            base.resize_token_embeddings(old_rows, **options)
        raise
    finally:
        for config, value in declared:
            config.tie_word_embeddings = value
    layers = token_layers(model)
    if tied:
        layers[-1].weight = layers[0].weight
    if len(layers) > 1:
        layers[-1].out_features = rows
    for tensor, flag in zip(_row_tensors(model), trainable, strict=True):
        tensor.requires_grad_(flag)
        tensor.grad = None
