"""Rows that another fine-tune has trained for tokens which this tokenizer has taken from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tokview.core.plan import Key
from tokview.core.row_map import INPUT_EMBEDDINGS
from tokview.model.live.blueprint import Blueprint
from tokview.model.live.inspection import explain_unreadable, read_model_facts
from tokview.model.live.lineage import are_correlated
from tokview.model.live.patching import get_tensor
from tokview.model.live.row_scores import get_token_weights

_SAMPLE_ROWS = 128


@dataclass(frozen=True, eq=False)
class DonorRows:
    """Copies of a few rows of a model, which is not kept alive."""

    #: The tokens, in the order of the rows.
    tokens: Sequence[str]
    inputs: Any
    #: Those of every token tensor, with its axis of tokens.
    tensors: Mapping[Key, tuple[Any, int]]
    #: Input rows of tokens that both tokenizers have at the same ids.
    sample_ids: Sequence[int]
    sample: Any

    def is_kin_of(self, model: Any) -> bool:
        """Tells whether the model comes from the same base. To any other the rows mean nothing."""
        table = get_token_weights(model)[0]
        if table.shape[1:] != self.sample.shape[1:] or max(self.sample_ids) >= len(table):
            return False
        return are_correlated(table[list(self.sample_ids)].float().cpu(), self.sample)

    def list_rows(self, model: Any) -> dict[str, dict[str, Any]]:
        """Gives each token's rows, by the names of the tensors that this model has too."""
        tables = {}
        for place, (rows, axis) in self.tensors.items():
            tensor = get_tensor(model, place)
            if tensor is not None and tensor.movedim(axis, 0).shape[1:] == rows.shape[1:]:
                tables[".".join(place)] = rows
        tables[INPUT_EMBEDDINGS] = self.inputs
        return {
            token: {name: rows[position] for name, rows in tables.items()}
            for position, token in enumerate(self.tokens)
        }


def take_donor_rows(model: Any, ids: Mapping[str, int], shared_ids: Sequence[int]) -> DonorRows:
    """Copies the rows of these tokens. `shared_ids` mean the same to both tokenizers."""
    inputs = get_token_weights(model)[0]
    wanted = list(ids.values())
    blueprint = Blueprint(model, read_model_facts(model).rows or 0, {})
    tensors = {}
    for place, axis, _ in blueprint.list_token_tensors():
        tensor = get_tensor(model, place)
        if tensor is not None and not explain_unreadable(tensor):
            tensors[place] = (tensor.detach().movedim(axis, 0)[wanted].cpu(), axis)
    sample_ids = list(shared_ids[:: max(1, len(shared_ids) // _SAMPLE_ROWS)])
    sample = inputs[sample_ids].float().cpu()
    return DonorRows(list(ids), inputs[wanted].cpu(), tensors, sample_ids, sample)
