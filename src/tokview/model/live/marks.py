"""Marks the rows that tokview has started, so that any later process can tell them.

The mark is a fixed pattern in the last bits of a row's first values. It stays with the row through
any save, and the first step of training wipes it out.
"""

import math
from random import Random
from typing import Any

#: A row has the mark by chance once in 2 to this power.
_BITS = 32
#: A narrow row carries several bits in each value, and never more than these.
_MOST_BITS_A_VALUE = 4
#: How many of float32's last bits each type lacks.
_LACKING_BITS = {"torch.float32": 0, "torch.float16": 13, "torch.bfloat16": 16}
#: float16 keeps fewer bits of a smaller value.
_SMALLEST = 2**-14


def mark_rows(rows: Any, *, is_lasting: bool) -> Any:
    """Gives these rows with the mark.

    A lasting mark survives a cast to half precision, and changes its values by about 1%. Any other
    changes them only in the last place of their own type.
    """
    lacking = _LACKING_BITS["torch.bfloat16" if is_lasting else _name_type(rows)]
    marked = rows.clone()
    start = _apply_mark(rows[:, :_BITS].float(), lacking)
    marked[:, :_BITS] = start.to(rows.dtype)
    return marked


def find_marked_rows(table: Any) -> list[int]:
    """Finds the rows that have the mark, in whichever type they got it."""
    start = table[:, :_BITS].float().cpu()
    found: set[int] = set()
    for lacking in _LACKING_BITS.values():
        is_marked = (_apply_mark(start, lacking) == start).all(1)
        found.update(is_marked.nonzero().flatten().tolist())
    return sorted(found)


def _name_type(rows: Any) -> str:
    return str(rows.dtype) if str(rows.dtype) in _LACKING_BITS else "torch.float32"


def _apply_mark(values: Any, lacking: int) -> Any:
    """Gives the nearest float32 values that end in the pattern and then `lacking` zero bits."""
    import torch

    width = values.shape[1]
    step = 2 ** min(_MOST_BITS_A_VALUE, math.ceil(_BITS / width))
    chance = Random(0)
    pattern = torch.tensor([int(chance.random() * step) for _ in range(width)], dtype=torch.int32)
    sizes = values.abs().clamp(min=2 * _SMALLEST if lacking else 0)
    places = sizes.contiguous().view(torch.int32) >> lacking
    nearest = (places - pattern + step // 2).clamp(min=0) // step * step + pattern
    return (nearest << lacking).view(torch.float32).copysign(values)
