"""A copy of a model with other embedding rows. Its other weights are shared."""

import copy
from collections.abc import Mapping
from typing import Any

from tokview.backends.library_errors import failing_as
from tokview.core.errors import EditError
from tokview.core.plan import Key
from tokview.core.row_map import RowMap
from tokview.core.writes import commit_all
from tokview.model.in_step import ModelGaps
from tokview.model.live.blueprint import Blueprint
from tokview.model.live.inspection import (
    explain_unwritable,
    is_from_peft,
    read_configs,
)
from tokview.model.live.patching import (
    ModelTarget,
    build_tensor,
    compute_patches,
    get_tensor,
    select_changes,
)


def check_can_copy(model: Any, gaps: ModelGaps) -> None:
    """Refuses a model whose rows cannot be numbered anew."""
    if any(map(is_from_peft, model.modules())):
        raise EditError(
            "An adapter's rows cannot be moved. Attach what its merge_and_unload() returns."
        )
    if reason := explain_unwritable(model):
        raise EditError(reason)
    if gaps.facts.shape_faults:  # Before the rows that seem to be missing because of it.
        raise EditError(f"The model's {gaps.facts.shape_faults[0]}. Sync it first.")
    if refusal := gaps.refusal:
        raise EditError(refusal)
    if gaps.facts.spare_inputs or read_configs(model).has_rows_after_vocabulary:
        raise EditError("This model keeps rows after its vocabulary, which would have to move.")


def copy_model(model: Any, row_map: RowMap, ids: Mapping[Key, Any]) -> Any:
    """Applies a map of rows, and these ids for the configs, to a copy of the model."""
    blueprint = Blueprint(model, row_map.size, ids)
    # deepcopy takes these in place of the tensors, so it copies no weights.
    stand_ins = {id(tensor): _share(tensor) for tensor in (*model.parameters(), *model.buffers())}
    for patch in compute_patches(model, blueprint, row_map):
        tensor = get_tensor(model, patch.places[0])
        stand_ins[id(tensor)] = build_tensor(tensor, patch)
    with failing_as(EditError, f"{type(model).__name__} could not be copied"):
        copied = copy.deepcopy(model, stand_ins)
    copied.name_or_path = copied.config.name_or_path = ""  # Its ids are not that folder's.
    all_ids = {**select_changes(copied, blueprint.find_copied_ids()), **ids}
    target = ModelTarget(lambda: copied, all_ids, select_changes(copied, blueprint.sizes()))
    writes, _ = target.prepare()
    commit_all(iter(writes))
    return copied


def _share(tensor: Any) -> Any:
    """Wraps the same memory anew, so that `.to()` or freezing the copy leaves the original."""
    import torch

    if type(tensor) is torch.nn.Parameter:
        return torch.nn.Parameter(tensor.detach(), tensor.requires_grad)
    if type(tensor) is torch.Tensor:
        return tensor.detach()
    return tensor  # A quantized one is shared whole.


def count_parameters(model: Any) -> int:
    """Counts a model's parameters, and gives 0 for None."""
    if model is None:
        return 0
    return sum(parameter.numel() for parameter in model.parameters())
