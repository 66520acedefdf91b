"""Computes the values that a `RowMap` gives to the rows of one tensor."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from random import Random
from typing import Any

from tokview.backends.library_errors import failing_as
from tokview.core.errors import EditError
from tokview.core.row_map import INPUT_EMBEDDINGS, Mix, RowMap
from tokview.model.live.marks import mark_rows
from tokview.model.live.row_scores import compute_fingerprints, compute_mean_row

NO_ROOM = "The model's embeddings could not be resized"
_OTHER_ROWS_PER_PIECE = 8


def compute_rows(table: Any, names: Collection[str], ids: Sequence[int], row_map: RowMap) -> Any:
    """Gives the new values of these rows, on the CPU.

    `table` has the old rows along its first axis, and `names` are all that it is known by.
    """
    given: dict[int, Any] = {}
    for name in names:
        given.update(row_map.given.get(name, {}))
    copied_to = []
    copied_from = []
    mixed_to = []
    mixes = []
    for position, id_ in enumerate(ids):
        if id_ in given:
            continue
        old_id = row_map.copied.get(id_)
        if old_id is not None and old_id < len(table):
            copied_to.append(position)
            copied_from.append(old_id)
        else:
            mixed_to.append(position)
            mixes.append(row_map.mixed.get(id_, Mix()))

    with failing_as(EditError, NO_ROOM):
        values = table.new_zeros((len(ids), *table.shape[1:]), device="cpu")
        values[copied_to] = table[copied_from].cpu()
    if mixes:
        mixed = _mix_rows(table, mixes)
        values[mixed_to] = _mark_as_started(mixed, mixes) if INPUT_EMBEDDINGS in names else mixed
    for position, id_ in enumerate(ids):
        if id_ in given:
            values[position] = _convert_given(given, id_, values[position])
    return values


def _mix_rows(table: Any, mixes: Sequence[Mix]) -> Any:
    """Computes a row for each mix. Pieces that the table has no row for are left out."""
    # It takes seconds for a large model, and most added tokens do not need it.
    get_mean = cache(lambda: compute_mean_row(table))
    with failing_as(EditError, NO_ROOM):
        values = table.new_empty((len(mixes), *table.shape[1:]))
    for position, mix in enumerate(mixes):
        pieces = [piece for piece in mix.pieces if piece < len(table)]
        if not table.is_floating_point():  # A table of indexes, as for routing, has no mean.
            values[position] = table[pieces[0] if pieces else 0]
        elif not pieces:
            values[position] = get_mean()
        elif len(mix.shares) == len(pieces) == len(mix.pieces):
            mean = get_mean()
            offsets = table[pieces].float() - mean
            values[position] = mean + offsets.movedim(0, -1) @ mean.new_tensor(mix.shares)
        else:
            values[position] = table[pieces].float().mean(0)
    return values.cpu()


def _mark_as_started(rows: Any, mixes: Sequence[Mix]) -> Any:
    """Marks the rows of mixes. A plain mean stays as exact as it can, and a copy stays a copy."""
    weighed = [position for position, mix in enumerate(mixes) if mix.shares]
    plain = [
        position
        for position, mix in enumerate(mixes)
        if not mix.shares and len(set(mix.pieces)) > 1
    ]
    rows[weighed] = mark_rows(rows[weighed], is_lasting=True)
    rows[plain] = mark_rows(rows[plain], is_lasting=False)
    return rows


def _convert_given(given: Mapping[int, Any], id_: int, like: Any) -> Any:
    """Gives a row the shape and type of `like`, and refuses one that does not fit those."""
    import torch

    exact = torch.as_tensor(given[id_], dtype=torch.float64, device="cpu")
    if exact.numel() != like.numel():
        raise EditError(
            f"The vector for id {id_} has {exact.numel():,} values, and a row of the "
            f"embeddings has {like.numel():,}."
        )
    row = exact.to(like.dtype)
    if (exact.isfinite() & ~row.isfinite()).any():
        raise EditError(f"The vector for id {id_} has values too large for {like.dtype}.")
    return row.reshape(like.shape)


def set_apart(inputs: Any, row_map: RowMap) -> RowMap:
    """Changes each mix that would equal another row of the input embeddings.

    Two tokens may have the same pieces, as when all are unknown, or one may have just one piece.
    Such a row is mixed with other old rows, and not with noise. A mean of old rows can never
    outscore all of them, so the model's greedy output stays as it was.
    """
    ids = [id_ for id_ in row_map.mixed if id_ not in row_map.copied]
    if not ids:
        return row_map
    new_prints = compute_fingerprints(
        compute_rows(inputs, [INPUT_EMBEDDINGS], ids, row_map)
    ).tolist()
    counts = Counter([*compute_fingerprints(inputs).tolist(), *new_prints])
    mixed = dict(row_map.mixed)
    for id_, fingerprint in zip(ids, new_prints, strict=True):
        mix = mixed[id_]
        if counts[fingerprint] > 1 and not mix.is_chosen:
            how_many = max(1, len(mix.pieces)) * _OTHER_ROWS_PER_PIECE
            others = Random(id_).choices(range(len(inputs)), k=how_many)
            # The pieces are repeated, so that they make up half of the row.
            pieces = list(mix.pieces) * _OTHER_ROWS_PER_PIECE + others
            mixed[id_] = Mix(pieces, [1 / len(pieces)] * len(pieces))
    return replace(row_map, mixed=mixed)
