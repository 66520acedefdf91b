"""Applies a `RowMap` and token ids to a loaded model, reversibly.

`resize_token_embeddings` is not used: it re-ties weights that were apart, which destroys one of
them, and it misses every tensor but the embeddings and the head.
"""

import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from tokview.backends.library_errors import failing_as
from tokview.core.errors import EditError
from tokview.core.plan import Key, ModelPlan
from tokview.core.row_map import INPUT_EMBEDDINGS, RowMap
from tokview.core.writes import Write, prepare_attribute
from tokview.model.configs import GENERATION
from tokview.model.live.blueprint import Blueprint, TokenTensor, get_holder
from tokview.model.live.inspection import (
    explain_unwritable,
    get_core,
    is_from_peft,
    read_configs,
    read_model_facts,
)
from tokview.model.live.row_values import NO_ROOM, compute_rows, set_apart
from tokview.model.live.runner import StandIn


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
    """What a loaded model's ids, sizes and rows should become."""

    #: The history outlives the model, and must not keep gigabytes of weights alive.
    model: Callable[[], Any]
    ids: Mapping[Key, Any]
    sizes: Mapping[Key, Any]
    patches: tuple[Patch, ...] = ()

    def without_rows(self) -> "ModelTarget":
        """Gives a target that sets only the ids."""
        return replace(self, sizes={}, patches=())

    def find_row(self, id_: int) -> dict[str, Any]:
        """Gives the values that it would write to one row, by the name of each tensor."""
        values = {}
        for patch in self.patches:
            if id_ not in patch.row_ids:
                continue
            for place in patch.places:  # Each, because they may have been untied since.
                values[".".join(place)] = patch.values[patch.row_ids.index(id_)]
        return values

    def explain_misfit(self) -> str | None:
        """Says what has happened to the model's rows since, if the patches no longer fit."""
        return _explain_outside_change(self.model(), self.patches) if self.patches else None

    def prepare(self) -> tuple[list[Write], "ModelTarget"]:
        """Gives the writes, and the target that takes them back. A model that is gone has none."""
        if (model := self.model()) is None:
            return [], self
        if reason := self.explain_misfit():
            raise EditError(reason, remedy="force", then=", which leaves the model's rows alone")
        return _prepare(model, self)


def plan_target(model: Any, plan: ModelPlan) -> ModelTarget:
    """Works out every value that the plan will write into the model itself."""
    rows = read_model_facts(model).rows
    row_map = plan.row_map
    assert rows is not None
    blueprint = Blueprint(model, row_map.size if row_map else rows, plan.ids)
    ids = dict(plan.ids)
    sizes: dict[Key, Any] = {}
    patches: tuple[Patch, ...] = ()
    if row_map:
        if reason := explain_unwritable(model):
            raise EditError(reason)
        if row_map.size > rows and read_configs(model).has_rows_after_vocabulary:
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
        ids = {**select_changes(model, blueprint.find_copied_ids()), **ids}
    ids = {key: value for key, value in ids.items() if key not in sizes}
    return ModelTarget(weakref.ref(model), ids, select_changes(model, sizes), patches)


def _get_holder(model: Any, path: str) -> Any:
    """Gives the module or config that the first half of a `Key` names."""
    return get_holder(model if path == GENERATION else get_core(model), path)


def select_changes(model: Any, settings: Mapping[Key, Any]) -> dict[Key, Any]:
    """Selects the settings that the model has, with another value."""
    return {
        (path, name): value
        for (path, name), value in settings.items()
        if getattr(_get_holder(model, path), name, value) != value
    }


def get_tensor(model: Any, place: Key) -> Any:
    """Gives the tensor at a place in the model, or None."""
    return getattr(_get_holder(model, place[0]), place[1], None)


def find_former_rows(
    model: Any, ways_back: Iterable[ModelTarget]
) -> tuple[int | None, list[StandIn]]:
    """Gives the size and the rows that the model had before some steps, listed from the first.

    The size is None if the model has not grown.
    """
    import torch

    sizes = []
    rows_by_place: dict[Key, dict[int, Any]] = {}
    for target in ways_back:
        for patch in target.patches:
            if patch.size < patch.size_before:
                sizes.append(patch.size)
            rows = rows_by_place.setdefault(patch.places[0], {})
            for id_, values in zip(patch.row_ids, patch.values, strict=True):
                rows.setdefault(id_, values)
    size = min(sizes, default=None)
    stand_ins = []
    for place, rows in rows_by_place.items():
        if ids := [id_ for id_ in rows if size is None or id_ < size]:
            values = torch.stack([rows[id_] for id_ in ids])
            stand_ins.append(StandIn(get_tensor(model, place), ids, values))
    return size, stand_ins


def compute_patches(model: Any, blueprint: Blueprint, row_map: RowMap) -> Iterator[Patch]:
    """Gives what the map makes of each tensor that has a row for every token."""
    groups = _group_tied(model, blueprint)
    inputs = model.get_input_embeddings().weight
    if id(inputs) not in groups:
        raise EditError("No config sets the size of the embeddings. Use the model's own methods.")
    known = {INPUT_EMBEDDINGS}
    for group in groups.values():
        known.update(".".join(found.place) for found in group)
    if unknown := set(row_map.given) - known:
        raise EditError(f"The model has no tensor {min(unknown)} with a row for each token.")
    row_map = set_apart(inputs.detach(), row_map)
    # A tensor that has some of these rows already keeps them, as for Mllama's input-only token.
    appended = range(read_model_facts(model).rows or 0, row_map.size)
    for group in groups.values():
        places = tuple(found.place for found in group)
        place, axis, size = group[0]
        tensor = get_tensor(model, place)
        size_before = tensor.shape[axis]
        names = [".".join(place) for place in places]
        # An encoder and a decoder may each have input embeddings of their own.
        if tensor is inputs or (tensor.shape == inputs.shape and _is_lookup(model, place)):
            names.append(INPUT_EMBEDDINGS)
        existing = min(size, size_before)
        row_ids = [id_ for id_ in row_map.list_ids(names) if id_ < existing and id_ not in appended]
        row_ids += range(size_before, size)
        values = compute_rows(_view_by_row(tensor, axis), names, row_ids, row_map)
        yield Patch(places, axis, size_before, size, row_ids, values)


def _group_tied(model: Any, blueprint: Blueprint) -> dict[int, list[TokenTensor]]:
    """Lists the places of the token tensors, by the identity of each tensor."""
    groups: dict[int, list[TokenTensor]] = {}
    for found in blueprint.list_token_tensors():
        if is_from_peft(_get_holder(model, found.place[0])):
            raise EditError(f"PEFT has wrapped {found.place[0]}. Sync the base model first.")
        tensor = get_tensor(model, found.place)
        if tensor is not None:
            groups.setdefault(id(tensor), []).append(found)
    return groups


def _is_lookup(model: Any, place: Key) -> bool:
    return hasattr(_get_holder(model, place[0]), "num_embeddings")


def _prepare(model: Any, target: ModelTarget) -> tuple[list[Write], ModelTarget]:
    writes = []
    patches_back = []
    for patch in target.patches:
        tensor = get_tensor(model, patch.places[0])
        patch_back = _reverse_patch(tensor, patch)
        patches_back.append(patch_back)
        if patch.size == patch.size_before:
            put = partial(_put_rows, tensor)
            writes.append(Write(partial(put, patch), partial(put, patch_back)))
        else:  # It is filled here, so that committing only swaps it in.
            resized = build_tensor(tensor, patch)
            for path, name in patch.places:
                writes.append(prepare_attribute(_get_holder(model, path), name, resized))
    for (path, name), value in {**target.ids, **target.sizes}.items():
        holder = _get_holder(model, path)
        if holder is None:
            raise EditError(f"The model's {path} was removed outside tokview.")
        writes += [prepare_attribute(owner, name, value) for owner in _find_owners(holder, name)]
    ids_back = _read_settings(model, target.ids)
    sizes_back = _read_settings(model, target.sizes)
    return writes, ModelTarget(target.model, ids_back, sizes_back, tuple(patches_back))


def _reverse_patch(tensor: Any, patch: Patch) -> Patch:
    """Makes the patch that takes this one back. It keeps each row that is overwritten or cut."""
    overwritten = [id_ for id_ in patch.row_ids if id_ < patch.size_before]
    row_ids = sorted({*overwritten, *range(patch.size, patch.size_before)})
    values = _view_by_row(tensor, patch.axis)[row_ids].cpu()
    return Patch(patch.places, patch.axis, patch.size, patch.size_before, row_ids, values)


def _read_settings(model: Any, keys: Iterable[Key]) -> dict[Key, Any]:
    return {(path, name): getattr(_get_holder(model, path), name, None) for path, name in keys}


def _explain_outside_change(model: Any, patches: tuple[Patch, ...]) -> str | None:
    if reason := explain_unwritable(model):
        return reason
    for patch in patches:
        tensor = get_tensor(model, patch.places[0])
        rows = 0 if tensor is None else tensor.shape[patch.axis]
        if rows != patch.size_before:
            return (
                f"The model was resized outside tokview, from {patch.size_before:,} to "
                f"{rows:,} rows."
            )
    # The places of a patch must hold one tensor, which no other patch has.
    seen: set[int] = set()
    for patch in patches:
        identities = {id(get_tensor(model, place)) for place in patch.places}
        if len(identities) != 1 or identities <= seen:
            return "The embeddings and the output head were tied or untied outside tokview."
        seen |= identities
    return None


def _find_owners(holder: Any, name: str) -> list[Any]:
    """Finds the objects on which to set an attribute.

    PEFT's wrappers pass a read on to the layers inside, but not an assignment.
    """
    if not is_from_peft(holder):
        return [holder]
    return [module for module in holder.modules() if name in vars(module)]


def _view_by_row(tensor: Any, axis: int) -> Any:
    """Gives a writable view with the tokens along the first axis."""
    return tensor.detach().movedim(axis, 0)


def _put_rows(tensor: Any, patch: Patch) -> None:
    with failing_as(EditError, "The model's embeddings could not be written"):
        _view_by_row(tensor, patch.axis)[patch.row_ids] = patch.values.to(
            tensor.device, tensor.dtype
        )


def build_tensor(tensor: Any, patch: Patch) -> Any:
    """Makes a new tensor from an old one and its patch."""
    import torch

    axis = patch.axis
    kept = min(patch.size, tensor.shape[axis])
    shape = list(tensor.shape)
    shape[axis] = patch.size
    with failing_as(EditError, NO_ROOM):
        new = tensor.new_empty(shape)  # The patch has every row past those that are kept.
    new.narrow(axis, 0, kept).copy_(tensor.detach().narrow(axis, 0, kept))
    _put_rows(new, patch)
    is_parameter = isinstance(tensor, torch.nn.Parameter)
    return torch.nn.Parameter(new, tensor.requires_grad) if is_parameter else new
