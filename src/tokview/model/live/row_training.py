"""Trains some rows of a language model, apart from the model, which stays as it is.

A small budget shows most tokens a few times or never. So no row is trained by itself. Each moves by
one linear map of what is known of its token without the model: its starting row, its neighbours in
the text, and how common it is. What one token teaches then serves all that are like it.
"""

from collections.abc import Sequence
from typing import Any

from tokview.core.errors import EditError
from tokview.core.row_map import INPUT_EMBEDDINGS
from tokview.model.live.inspection import get_core
from tokview.model.live.marks import mark_rows
from tokview.model.live.runner import Runner, StandIn

#: These were chosen by measuring; docs/performance.md has the figures. A step of the offsets is
#: this share of a typical value in the table, and a step of the map this much over its width.
_OFFSET_RATE = 0.035
_MAP_RATE = 0.12
#: A text's first token has no context. It teaches only that every text is like the corpus.
_FIRST_TOKEN_WEIGHT = 0.05
_BETAS = (0.5, 0.999)
#: The neighbours of a rare token count as if it had also occurred so often beside average ones.
_PRIOR_OCCURRENCES = 3
_PAIRS_AT_ONCE = 1 << 13
_SAMPLE_ROWS = 2048


class _TableRows:
    """The trained rows of one table, as a function of a few parameters."""

    def __init__(
        self, name: str, table: Any, seen: list[int], unseen: list[int], stream: Any
    ) -> None:
        """`stream` has the ids of all texts, and so each of `seen`."""
        self.name = name
        self.table = table
        rows = table.detach()
        self._start = rows[seen].float()
        self._unseen_start = rows[unseen].float()
        self._features, self._amounts = _describe_tokens(rows, seen, stream.to(rows.device))
        width = rows.shape[1]
        self._offsets = self._start.new_zeros((3, width), requires_grad=True)
        self._map = self._start.new_zeros((self._features.shape[1], width), requires_grad=True)
        typical = float(rows[:: max(1, len(rows) // _SAMPLE_ROWS)].float().std(0).mean())
        self.parameter_groups = [
            {"params": [self._offsets], "lr": _OFFSET_RATE * typical},
            {"params": [self._map], "lr": _MAP_RATE / width},
        ]

    def compute(self, *, is_final: bool) -> Any:
        """Gives the rows of the seen tokens, and then of the unseen, which share one offset."""
        import torch

        seen = self._start + self._amounts @ self._offsets[:2] + self._features @ self._map
        unseen = (self._unseen_start + self._offsets[2]).to(self.table.dtype)
        if is_final and self.name == INPUT_EMBEDDINGS:
            unseen = mark_rows(unseen, is_lasting=True)  # They are still untrained.
        return torch.cat([seen.to(self.table.dtype), unseen])


def _describe_tokens(rows: Any, ids: list[int], stream: Any) -> tuple[Any, Any]:
    """Gives what the map takes of each token, and how much it gets of the two offsets."""
    import torch

    places = torch.full((len(rows),), -1, device=rows.device)
    places[ids] = torch.arange(len(ids), device=rows.device)
    counts = torch.bincount(stream, minlength=len(rows))[ids].float()
    usual = rows[stream[:_PAIRS_AT_ONCE]].float().mean(0)

    def average_neighbours(tokens: Any, neighbours: Any) -> Any:
        sums = usual.new_zeros((len(ids), len(usual)))
        is_new = places[tokens] >= 0
        parts = tokens[is_new].split(_PAIRS_AT_ONCE), neighbours[is_new].split(_PAIRS_AT_ONCE)
        for some, theirs in zip(*parts, strict=True):
            sums.index_add_(0, places[some], rows[theirs].float() - usual)
        return sums / (counts[:, None] + _PRIOR_OCCURRENCES)

    before = average_neighbours(stream[1:], stream[:-1])
    after = average_neighbours(stream[:-1], stream[1:])
    features = torch.cat([rows[ids].float(), before, after], 1)
    commonness = counts.log1p() - counts.log1p().mean()
    spread = commonness.square().mean().sqrt().clamp(min=1)
    return features - features.mean(0), torch.stack(
        [torch.ones_like(counts), commonness / spread], 1
    )


class RowTrainer:
    """Takes steps on some rows of the input embeddings and, if it is not tied, of the head."""

    def __init__(
        self, model: Any, seen: list[int], unseen: list[int], texts: Sequence[list[int]], steps: int
    ) -> None:
        """`texts` have the `seen` tokens. The rate falls to nothing over `steps` steps."""
        import torch

        self._model = model
        self._ids = [*seen, *unseen]
        if torch.is_inference_mode_enabled() or model.get_input_embeddings().weight.is_inference():
            raise EditError("Load, sync and train the model outside torch.inference_mode().")
        stream = torch.tensor([id_ for text in texts for id_ in text])
        tables = _find_tables(model)
        self._tables = [
            _TableRows(name, table, seen, unseen, stream) for name, table in tables.items()
        ]
        groups = [group for table in self._tables for group in table.parameter_groups]
        self._parameters = [group["params"][0] for group in groups]
        self._optimizer = torch.optim.Adam(groups, betas=_BETAS)
        self._schedule = torch.optim.lr_scheduler.LinearLR(self._optimizer, 1, 0, steps)

    def step(self, sequences: Sequence[list[int]]) -> None:
        """Learns from one batch."""
        import torch

        weights = []
        for ids in sequences:
            weights += [_FIRST_TOKEN_WEIGHT] + [1] * (len(ids) - 2)
        with torch.enable_grad():
            losses = self._make_runner(is_final=False).compute_losses(sequences)
            loss = losses @ losses.new_tensor(weights)
            # `backward` would also compute, and keep, gradients for the model's own weights.
            gradients = torch.autograd.grad(loss, self._parameters)
        for parameter, gradient in zip(self._parameters, gradients, strict=True):
            parameter.grad = gradient.nan_to_num_(0, 0, 0)  # Half precision may overflow.
        self._optimizer.step()
        self._schedule.step()

    def take_runner(self) -> Runner:
        """Gives the model with the rows as they are now, in its own dtype."""
        import torch

        with torch.no_grad():
            return self._make_runner(is_final=True)

    def list_values(self, runner: Runner) -> dict[str, dict[int, Any]]:
        """Gives the rows of such a runner as a `RowMap` takes them."""
        return {
            table.name: dict(zip(self._ids, stand_in.values.cpu(), strict=True))
            for table, stand_in in zip(self._tables, runner.stand_ins, strict=True)
        }

    def _make_runner(self, *, is_final: bool) -> Runner:
        stand_ins = [
            StandIn(table.table, self._ids, table.compute(is_final=is_final))
            for table in self._tables
        ]
        return Runner(self._model, stand_ins)


def _find_tables(model: Any) -> dict[str, Any]:
    """Gives the input embeddings and an untied head, under their names in a `RowMap`."""
    inputs = model.get_input_embeddings().weight
    head = model.get_output_embeddings()
    if head is None:
        raise EditError(f"{type(model).__name__} has no output head to train.")
    if head.weight is inputs:
        return {INPUT_EMBEDDINGS: inputs}
    name = next(name for name, module in get_core(model).named_modules() if module is head)
    return {INPUT_EMBEDDINGS: inputs, f"{name}.weight": head.weight}
