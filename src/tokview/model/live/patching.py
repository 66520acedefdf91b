"""Applies a `RowMap` and token ids to a loaded model, reversibly.

`resize_token_embeddings` is not used: it re-ties weights that were apart, which destroys one of
them, and it misses every tensor but the embeddings and the head.
"""

import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from tokview.backends.library_errors import failing_as
from tokview.core.errors import EditError
from tokview.core.plan import Key, ModelPlan
from tokview.core.row_map import INPUT_EMBEDDINGS, RowMap
from tokview.core.writes import Write, attribute
from tokview.model.configs import GENERATION
from tokview.model.live.blueprint import Blueprint, TokenTensor, holder_at
from tokview.model.live.inspection import configs_of, core_of, is_from_peft, model_facts, obstacle
from tokview.model.live.row_values import NO_ROOM, compute_rows, set_apart


class Patch(NamedTuple):
    """What one tensor should become. It holds only the rows that change."""

    #: Several where it is tied.
    places: tuple[Key, ...]
    axis: int
    size_before: int
    size: int
    row_ids: list[int]
    values: Any


@dataclass(frozen=True)
class ModelTarget:
    #: The history outlives the model, and must not keep gigabytes of weights alive.
    model: Callable[[], Any]
    ids: Mapping[Key, Any]
    sizes: Mapping[Key, Any]
    patches: tuple[Patch, ...] = ()

    def without_rows(self) -> "ModelTarget":
        return replace(self, sizes={}, patches=())

    def find_row(self, id_: int) -> dict[str, Any]:
        """Gives the values that it would write to one row, by the name of each tensor."""
        return {
            ".".join(patch.places[0]): patch.values[patch.row_ids.index(id_)]
            for patch in self.patches
            if id_ in patch.row_ids
        }

    def obstacle(self) -> str | None:
        """What has happened to the model's rows since, so that the patches no longer fit."""
        return _changed_outside(self.model(), self.patches) if self.patches else None

    def prepare(self) -> tuple[list[Write], "ModelTarget"]:
        """The writes, and the target that takes them back. A model that is gone needs neither."""
        if (model := self.model()) is None:
            return [], self
        if reason := self.obstacle():
            raise EditError(reason, remedy="force", then=", which leaves the model's rows alone")
        return _prepare(model, self)


def planned_target(model: Any, plan: ModelPlan) -> ModelTarget:
    """Works out every value that the plan will write into the model itself."""
    rows, row_map = model_facts(model).rows, plan.row_map
    assert rows is not None
    blueprint = Blueprint(model, row_map.size if row_map else rows, plan.ids)
    ids = dict(plan.ids)
    sizes: dict[Key, Any] = {}
    patches: tuple[Patch, ...] = ()
    if row_map:
        if reason := obstacle(model):
            raise EditError(reason)
        if row_map.size > rows and configs_of(model).has_rows_after_vocabulary:
            raise EditError("This model keeps rows after its vocabulary, which growing would move.")
        patches = tuple(compute_patches(model, blueprint, row_map))
        sizes = blueprint.sizes()
    for patch in patches:
        if patch.size < patch.size_before:
            raise EditError(
                f"{'.'.join(patch.places[0])} has {patch.size_before:,} rows and would have to "
                f"shrink to {patch.size:,}. Use the model's own methods."
            )
    with suppress(EditError):  # The configs' own ids can be set on a class that cannot be built.
        ids = {**differing(model, blueprint.copied_ids()), **ids}
    ids = {key: value for key, value in ids.items() if key not in sizes}
    return ModelTarget(weakref.ref(model), ids, differing(model, sizes), patches)


def _holder(model: Any, path: str) -> Any:
    return holder_at(model if path == GENERATION else core_of(model), path)


def differing(model: Any, settings: Mapping[Key, Any]) -> dict[Key, Any]:
    return {
        (path, name): value
        for (path, name), value in settings.items()
        if getattr(_holder(model, path), name, value) != value
    }


def tensor_at(model: Any, place: Key) -> Any:
    return getattr(_holder(model, place[0]), place[1], None)


def compute_patches(model: Any, blueprint: Blueprint, row_map: RowMap) -> Iterator[Patch]:
    """Gives what the map makes of each tensor that has a row for every token."""
    groups = _group_tied(model, blueprint)
    inputs = model.get_input_embeddings().weight
    if id(inputs) not in groups:
        raise EditError("No config sets the size of the embeddings. Use the model's own methods.")
    known = {".".join(found.place) for group in groups.values() for found in group}
    if unknown := set(row_map.given).difference(known, [INPUT_EMBEDDINGS]):
        raise EditError(f"The model has no tensor {min(unknown)} with a row for each token.")
    row_map = set_apart(inputs.detach(), row_map)
    # A tensor that has some of these rows already keeps them, as for Mllama's input-only token.
    appended = range(model_facts(model).rows or 0, row_map.size)
    for group in groups.values():
        places = tuple(found.place for found in group)
        place, axis, size = group[0]
        tensor = tensor_at(model, place)
        size_before = tensor.shape[axis]
        names = [".".join(place) for place in places]
        # An encoder and a decoder may each have input embeddings of their own.
        if tensor is inputs or (tensor.shape == inputs.shape and _is_lookup(model, place)):
            names.append(INPUT_EMBEDDINGS)
        existing = min(size, size_before)
        row_ids = [id_ for id_ in row_map.list_ids(names) if id_ < existing and id_ not in appended]
        row_ids += range(size_before, size)
        values = compute_rows(_by_row(tensor, axis), names, row_ids, row_map)
        yield Patch(places, axis, size_before, size, row_ids, values)


def _group_tied(model: Any, blueprint: Blueprint) -> dict[int, list[TokenTensor]]:
    """Lists the places of the token tensors, by the identity of each tensor."""
    groups: dict[int, list[TokenTensor]] = {}
    for found in blueprint.token_tensors():
        if is_from_peft(_holder(model, found.place[0])):
            raise EditError(f"PEFT has wrapped {found.place[0]}. Sync the base model first.")
        tensor = tensor_at(model, found.place)
        if tensor is not None:
            groups.setdefault(id(tensor), []).append(found)
    return groups


def _is_lookup(model: Any, place: Key) -> bool:
    return hasattr(_holder(model, place[0]), "num_embeddings")


def _prepare(model: Any, target: ModelTarget) -> tuple[list[Write], ModelTarget]:
    writes, patches = [], []
    for patch in target.patches:
        tensor = tensor_at(model, patch.places[0])
        kept = (id_ for id_ in patch.row_ids if id_ < patch.size_before)
        lost = sorted({*kept, *range(patch.size, patch.size_before)})
        displaced = _by_row(tensor, patch.axis)[lost].cpu()
        back = Patch(patch.places, patch.axis, patch.size, patch.size_before, lost, displaced)
        patches.append(back)
        if patch.size == patch.size_before:
            put = partial(_put_rows, tensor)
            writes.append(Write(partial(put, patch), partial(put, back)))
        else:  # It is filled here, so that committing only swaps it in.
            new = build_tensor(tensor, patch)
            writes += [attribute(_holder(model, path), name, new) for path, name in patch.places]
    for (path, name), value in {**target.ids, **target.sizes}.items():
        if (holder := _holder(model, path)) is None:
            raise EditError(f"The model's {path} was removed outside tokview.")
        writes += [attribute(owner, name, value) for owner in _owners(holder, name)]
    ids, sizes = (
        {(path, name): getattr(_holder(model, path), name, None) for path, name in settings}
        for settings in (target.ids, target.sizes)
    )
    return writes, ModelTarget(target.model, ids, sizes, tuple(patches))


def _changed_outside(model: Any, patches: tuple[Patch, ...]) -> str | None:
    if reason := obstacle(model):
        return reason
    groups = [[tensor_at(model, place) for place in patch.places] for patch in patches]
    for patch, (tensor, *_) in zip(patches, groups, strict=True):
        rows = 0 if tensor is None else tensor.shape[patch.axis]
        if rows != patch.size_before:
            return (
                f"The model was resized outside tokview, from {patch.size_before:,} to "
                f"{rows:,} rows."
            )
    distinct = [set(map(id, group)) for group in groups]
    if not len(set().union(*distinct)) == sum(map(len, distinct)) == len(groups):
        return "The embeddings and the output head were tied or untied outside tokview."
    return None


def _owners(holder: Any, name: str) -> list[Any]:
    """PEFT's wrappers pass a read on to the layers inside, but not an assignment."""
    if not is_from_peft(holder):
        return [holder]
    return [module for module in holder.modules() if name in vars(module)]


def _by_row(tensor: Any, axis: int) -> Any:
    """A writable view with the tokens along the first axis."""
    return tensor.detach().movedim(axis, 0)


def _put_rows(tensor: Any, patch: Patch) -> None:
    with failing_as(EditError, "The model's embeddings could not be written"):
        _by_row(tensor, patch.axis)[patch.row_ids] = patch.values.to(tensor.device, tensor.dtype)


def build_tensor(tensor: Any, patch: Patch) -> Any:
    """Makes a new tensor from an old one and its patch."""
    import torch

    axis, shape = patch.axis, list(tensor.shape)
    kept, shape[axis] = min(patch.size, shape[axis]), patch.size
    with failing_as(EditError, NO_ROOM):
        new = tensor.new_zeros(shape)
    new.narrow(axis, 0, kept).copy_(tensor.detach().narrow(axis, 0, kept))
    _put_rows(new, patch)
    is_parameter = isinstance(tensor, torch.nn.Parameter)
    return torch.nn.Parameter(new, tensor.requires_grad) if is_parameter else new
