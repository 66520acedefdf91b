"""A copy of a model with only some of its embedding rows. Its other weights are shared."""

import copy
from collections.abc import Sequence
from typing import Any

from tokview.backends.library_errors import failing_as
from tokview.core.errors import EditError
from tokview.core.phrases import count, quote
from tokview.core.state import State
from tokview.core.writes import all_or_nothing
from tokview.model.config_ids import named_ids, renumbered_ids
from tokview.model.live.blueprint import Blueprint
from tokview.model.live.inspection import configs_of, is_from_peft, model_facts, obstacle
from tokview.model.live.patching import ModelTarget, differing, tensor_at
from tokview.model.row_status import RowStatus


def check_can_gather(model: Any, state: State, rows: RowStatus) -> None:
    if any(map(is_from_peft, model.modules())):
        raise EditError("An adapter cannot be pruned. Attach what its merge_and_unload() returns.")
    if reason := obstacle(model):
        raise EditError(reason)
    facts, configs = model_facts(model), configs_of(model)
    if fault := rows.fault(state):
        raise EditError(f"{fault} Sync it first.")
    if facts.shape_faults:
        raise EditError(f"The model's {facts.shape_faults[0]}. Sync it first.")
    if rowless := facts.ids_without_row(state):
        raise EditError(
            f"The model has no row for {count(len(rowless), 'token')}, such as "
            f"{quote(state.token(rowless[0]))}. Sync it first."
        )
    if facts.spare_inputs or configs.other_rows or configs.setting("additional_vocab_size"):
        raise EditError("This model keeps rows after its vocabulary, which pruning would move.")


def gathered(model: Any, kept: Sequence[int]) -> Any:
    """Row n of the copy is row `kept[n]`. Rows that only a config names follow those."""
    configs, has = configs_of(model), model_facts(model).rows or 0
    rows = [*kept, *sorted(named_ids(configs).intersection(range(has)).difference(kept))]
    ids = renumbered_ids(configs, {old: new for new, old in enumerate(rows)})
    blueprint = Blueprint(model, len(rows), ids)
    stand_ins = {
        id(own): _like(own, own.detach()) for own in (*model.parameters(), *model.buffers())
    }
    axes = {}
    for place, axis, _ in blueprint.token_tensors():
        if (tensor := tensor_at(model, place)) is not None:
            axes[id(tensor)] = tensor, axis
    if id(model.get_input_embeddings().weight) not in axes:
        raise EditError("No config sets the size of the embeddings, so they cannot be pruned.")
    with failing_as(EditError, f"{type(model).__name__} could not be copied"):
        for key, (tensor, axis) in axes.items():
            stand_ins[key] = _like(tensor, tensor.detach()[(slice(None),) * axis + (rows,)])
        smaller = copy.deepcopy(model, stand_ins)
    smaller.name_or_path = smaller.config.name_or_path = ""  # Its ids are not that folder's.
    ids = {**differing(smaller, blueprint.copied_ids()), **ids}
    writes, _ = ModelTarget(lambda: smaller, ids, differing(smaller, blueprint.sizes())).prepare()
    all_or_nothing(iter(writes))
    return smaller


def _like(tensor: Any, values: Any) -> Any:
    """A parameter of its own, so that `.to()` or freezing the copy leaves the original alone."""
    import torch

    if type(tensor) is torch.nn.Parameter:
        return torch.nn.Parameter(values, tensor.requires_grad)
    return values if type(tensor) is torch.Tensor else tensor  # A quantized one is shared whole.


def parameters_of(model: Any) -> int:
    return sum(parameter.numel() for parameter in model.parameters())
