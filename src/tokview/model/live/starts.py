"""The values that new and reset rows start from."""

from collections import Counter
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

from tokview.backends.library_errors import failing_as
from tokview.core.errors import EditError
from tokview.core.plan import Start
from tokview.model.live.row_scores import fingerprints, mean_row

NO_ROOM = "The model's embeddings could not be resized"
_MIXED_IN_A_PIECE = 8
#: Both were chosen by measuring; docs/performance.md has the figures.
_PIECES_SHARE, _SHARE_OF_THE_NEXT = 0.85, 0.95


def learned_start(pieces: Sequence[int]) -> Start:
    """Earlier pieces count a little more, or "on" and "no" would start alike.

    A part comes from the mean of all rows, so that thousands of new tokens do not each bid for
    every text that has one of their pieces.
    """
    weights = [_SHARE_OF_THE_NEXT**at for at in range(len(pieces))]
    return Start(pieces, shares=[_PIECES_SHARE * weight / sum(weights) for weight in weights])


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
            if not values[at].to(table.dtype).isfinite().all():
                raise EditError(f"The vector for id {id_} has values too large for {table.dtype}.")
        elif start.shares and is_real and max(start.pieces) < len(table):
            shares = mean.new_tensor(start.shares)
            offsets = table[list(start.pieces)].float() - mean
            values[at] = mean + offsets.movedim(0, -1) @ shares
        elif pieces := [piece for piece in start.pieces if piece < len(table)]:
            values[at] = table[pieces].float().mean(0) if is_real else table[pieces[0]]
    return values.to(table.dtype).cpu()


def set_apart(inputs: Any, starts: Mapping[int, Start]) -> dict[int, Start]:
    """Two tokens may have the same pieces, as when all are unknown, or one may have just one.

    Such a start is mixed with other old rows, and not with noise. A mean of old rows can never
    outscore all of them, so the model's greedy output stays as it was.
    """
    own = fingerprints(start_values(inputs, list(starts), starts, is_input=True)).tolist()
    counts, apart = Counter([*fingerprints(inputs).tolist(), *own]), dict(starts)
    for (id_, start), fingerprint in zip(starts.items(), own, strict=True):
        if counts[fingerprint] > 1 and not start.is_chosen:
            mixed_in = max(1, len(start.pieces)) * _MIXED_IN_A_PIECE
            others = Random(id_).choices(range(len(inputs)), k=mixed_in)
            apart[id_] = Start([*start.pieces] * _MIXED_IN_A_PIECE + others)
    return apart
