"""A copy of a model with other embedding rows. Its other weights are shared."""

import copy
from collections.abc import Mapping
from typing import Any

from tokview.backends.library_errors import failing_as
from tokview.core.errors import EditError
from tokview.core.plan import Key
from tokview.core.row_map import RowMap
from tokview.core.writes import commit_all
from tokview.model.config_ids import find_named_ids, renumber_ids
from tokview.model.in_step import ModelGaps
from tokview.model.live.blueprint import Blueprint
from tokview.model.live.inspection import (
    explain_unwritable,
    is_from_peft,
    read_configs,
    read_model_facts,
)
from tokview.model.live.patching import (
    ModelTarget,
    build_tensor,
    compute_patches,
    get_tensor,
    select_changes,
)


def check_can_prune(model: Any, gaps: ModelGaps) -> None:
    """Refuses a model whose rows cannot be numbered anew."""
    if any(map(is_from_peft, model.modules())):
        raise EditError("An adapter cannot be pruned. Attach what its merge_and_unload() returns.")
    if reason := explain_unwritable(model):
        raise EditError(reason)
    if gaps.facts.shape_faults:  # Before the rows that seem to be missing because of it.
        raise EditError(f"The model's {gaps.facts.shape_faults[0]}. Sync it first.")
    if fault := gaps.token_fault:
        raise EditError(f"{fault} Sync it first.")
    if gaps.facts.spare_inputs or read_configs(model).has_rows_after_vocabulary:
        raise EditError("This model keeps rows after its vocabulary, which pruning would move.")


def prune_model(model: Any, new_ids: Mapping[int, int]) -> Any:
    """Copies a model with only these rows, under their new ids."""
    configs = read_configs(model)
    new_ids = dict(new_ids)
    # A config may name a row that has no token. Such rows follow the tokens.
    old_rows = range(read_model_facts(model).rows or 0)
    for old_id in sorted(find_named_ids(configs).intersection(old_rows)):
        new_ids.setdefault(old_id, len(new_ids))
    row_map = RowMap(len(new_ids), copied={new: old for old, new in new_ids.items()})
    return copy_model(model, row_map, renumber_ids(configs, new_ids))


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
