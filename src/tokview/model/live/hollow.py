"""A model that is built from its files, and holds only the tensors that have a row a token.

All else is on the meta device. So the code that changes a loaded model's rows serves files too.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from safetensors import safe_open

from tokview.backends.compat.model_building import build_config, build_model, find_live_names
from tokview.backends.library_errors import failing_as
from tokview.core.errors import EditError
from tokview.core.plan import Key
from tokview.core.row_map import RowMap
from tokview.formats.hf.shards import NewTensor
from tokview.formats.hf.weights_files import TensorHeader
from tokview.model.configs import Configs
from tokview.model.live.blueprint import UNUSED_TENSORS, Blueprint, build_on_meta, get_holder
from tokview.model.live.copying import copy_model
from tokview.model.live.inspection import QUANTIZED, check_model, explain_unwritable, read_configs
from tokview.model.live.patching import get_tensor

_CANNOT_BUILD = "transformers cannot build the model from its config"


@dataclass(frozen=True)
class HollowModel:
    """A model with only its token tensors, and their names in its files."""

    model: Any
    places: Mapping[str, Key]

    @property
    def size(self) -> int | None:
        """The size of its vocabulary."""
        return read_configs(self.model).size

    def list_shapes(self) -> dict[str, tuple[int, ...]]:
        """Gives the shape of each token tensor, by its name in the files."""
        places = self.places.items()
        return {name: tuple(get_tensor(self.model, place).shape) for name, place in places}

    def list_tensors(self) -> dict[str, NewTensor]:
        """Gives the token tensors as the files would hold them. Nothing is copied."""
        import torch

        tensors = {}
        for name, place in self.places.items():
            tensor = get_tensor(self.model, place).detach().contiguous()
            data = memoryview(tensor.flatten().view(torch.uint8).numpy())
            tensors[name] = NewTensor(tuple(tensor.shape), data)
        return tensors

    def copy(self, row_map: RowMap) -> "HollowModel":
        """Applies a map of rows to a copy."""
        # Its own configs are never saved. They only have to let it be built.
        pad_keys = _list_pad_keys(Configs(self.model.config))
        return replace(self, model=copy_model(self.model, row_map, dict.fromkeys(pad_keys, 0)))

    def explain_misfit(self, settings: Mapping[str, Any]) -> str | None:
        """Says why a model with this config would not load the token tensors, if it would not."""
        built = build_on_meta(lambda: build_model(build_config(settings)), _CANNOT_BUILD)
        for name, place in self.places.items():
            wanted = get_tensor(built, place)
            shape = get_tensor(self.model, place).shape
            if wanted is not None and wanted.shape != shape:
                return f"the config gives {name} the shape {list(wanted.shape)}, not {list(shape)}"
        return None


def load_hollow(
    settings: Mapping[str, Any], headers: Mapping[str, TensorHeader], fetch: Callable[[str], Path]
) -> HollowModel:
    """Builds a model from its config, and reads its token tensors. `fetch` gives a shard's path."""
    model = build_from_settings(settings)
    check_model(model)
    size = read_configs(model).size
    if size is None:
        raise EditError("No config sets the size of the embeddings. Load the model to change it.")
    with failing_as(EditError, "transformers cannot tell what the stored tensors are"):
        live_names = find_live_names(model, headers)
    stored_names = {live: stored for stored, live in live_names.items() if live}

    def read(name: str) -> Any:
        path = fetch(headers[name].file)
        with failing_as(EditError, f"{path.name} could not be read"), safe_open(path, "pt") as file:
            return file.get_tensor(name).clone()  # It would keep the file mapped.

    places: dict[str, Key] = {}
    for tied in _group_tied(model, size):
        names = {place: stored_names.get(".".join(place).lstrip(".")) for place in tied}
        present = {place: name for place, name in names.items() if name}
        _fill(model, tied, {place: read(name) for place, name in present.items()})
        places |= {name: place for place, name in present.items()}
    if reason := explain_unwritable(model):
        raise EditError(reason)

    rows = len(model.get_input_embeddings().weight)
    for name, header in headers.items():
        # Other runtimes read such tensors, as for the extra layers of speculative decoding.
        if name not in live_names and header.shape[:1] == (rows,):
            places[name] = _keep_unused(model, read(name))
    return HollowModel(model, places)


def build_from_settings(settings: Mapping[str, Any]) -> Any:
    """Builds the model that a config file describes, with no weights."""
    return build_on_meta(lambda: build_model(_build_loadable_config(settings)), _CANNOT_BUILD)


def _list_pad_keys(configs: Configs) -> dict[Key, int]:
    """Finds the pad ids. No model can be built while one of them is past its last row."""
    keys = {}
    for where, fields in configs.find_text_parts().items():
        if type(fields.get("pad_token_id")) is int:
            keys[where, "pad_token_id"] = fields["pad_token_id"]
    return keys


def _build_loadable_config(settings: Mapping[str, Any]) -> Any:
    config = build_config(settings)
    configs = Configs(config)
    for (where, name), id_ in _list_pad_keys(configs).items():
        if id_ >= (configs.size or 0):
            setattr(get_holder(config, where.partition(".")[2]), name, 0)
    return config


def _group_tied(model: Any, size: int) -> list[list[Key]]:
    """Lists the places of the token tensors, with those together that hold one tensor."""
    groups: dict[int, list[Key]] = {}
    for found in Blueprint(model, size, {}).list_token_tensors():
        groups.setdefault(id(get_tensor(model, found.place)), []).append(found.place)
    return list(groups.values())


def _fill(model: Any, tied: list[Key], stored: Mapping[Key, Any]) -> None:
    """Puts the stored values into tied places. As in a load, those that differ are untied."""
    import torch

    empty = get_tensor(model, tied[0])

    def wrap(values: Any) -> Any:
        if values.is_floating_point() != empty.is_floating_point():
            raise EditError(QUANTIZED)
        is_parameter = isinstance(empty, torch.nn.Parameter)
        return torch.nn.Parameter(values, requires_grad=False) if is_parameter else values

    if stored:
        shared = wrap(next(iter(stored.values())))
    elif empty.ndim > 1 and isinstance(empty, torch.nn.Parameter):
        raise EditError(
            f"The weights hold no plain {'.'.join(tied[0])}. Load the model to change it."
        )
    else:  # A load makes up such a bias or buffer too.
        shared = wrap(torch.zeros_like(empty, device="cpu"))
    for place in tied:
        own = stored.get(place)
        is_shared = own is None or own.is_set_to(shared) or _are_equal(own, shared)
        setattr(get_holder(model, place[0]), place[1], shared if is_shared else wrap(own))


def _are_equal(first: Any, second: Any) -> bool:
    return bool(first.dtype == second.dtype and first.equal(second))


def _keep_unused(model: Any, tensor: Any) -> Key:
    """Puts a tensor that the model has no place for where a `Blueprint` finds it."""
    import torch

    if not hasattr(model, UNUSED_TENSORS):
        model.add_module(UNUSED_TENSORS, torch.nn.Module())
    holder = getattr(model, UNUSED_TENSORS)
    name = f"tensor_{len(holder._buffers)}"
    holder.register_buffer(name, tensor)
    return UNUSED_TENSORS, name
