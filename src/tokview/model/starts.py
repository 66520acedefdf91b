"""The values that new and reset rows start from."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from tokview.backends.library_errors import failing_as
from tokview.core.errors import EditError
from tokview.core.plan import Start
from tokview.model.tables import fingerprints, mean_row, sample_of

NO_ROOM = "The model's embeddings could not be resized"
#: As a share of the spread of the values in a column. Half precision still tells it apart.
_NUDGE = 0.25


def start_values(
    table: Any, row_ids: Sequence[int], starts: Mapping[int, Start], *, is_input: bool
) -> Any:
    """`table` has the tokens along its first axis. A row with no start is padding."""
    is_real = table.is_floating_point()  # A table of indexes, as for routing, has no mean.
    mean = mean_row(table) if is_real else table[0]
    with failing_as(EditError, NO_ROOM):
        values = mean.expand(len(row_ids), *mean.shape).clone()
    for at, id_ in enumerate(row_ids):
        start = starts.get(id_, Start())
        if start.vector and is_input:
            if len(start.vector) != mean.numel():
                raise EditError(
                    f"The vector for id {id_} has {len(start.vector):,} values, and a row of the "
                    f"embeddings has {mean.numel():,}."
                )
            values[at] = values.new_tensor(start.vector)
        elif pieces := [piece for piece in start.pieces if piece < len(table)]:
            values[at] = table[pieces].float().mean(0) if is_real else table[pieces[0]]
    values = values.to(table.dtype)
    if is_real and table.ndim == 2 and table.shape[1] > 1:
        _set_apart(table, values, row_ids, starts)
    return values.cpu()


def _set_apart(
    table: Any, values: Any, row_ids: Sequence[int], starts: Mapping[int, Start]
) -> None:
    """Two tokens may have the same pieces, as when all are unknown, or one may have just one."""
    import torch

    own = fingerprints(values).tolist()
    counts = Counter([*fingerprints(table).tolist(), *own])
    spread = sample_of(table).std(0)
    for at, id_ in enumerate(row_ids):
        if id_ in starts and not starts[id_].is_chosen and counts[own[at]] > 1:
            noise = torch.randn(len(spread), generator=torch.Generator().manual_seed(id_))
            values[at] = values[at].float() + _NUDGE * spread * noise.to(spread.device)
