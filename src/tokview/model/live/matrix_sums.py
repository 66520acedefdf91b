"""Sums over an embedding matrix, in slices on its own device, so that it is never copied whole."""

from collections.abc import Iterator
from typing import Any

_SLICE_VALUES = 1 << 22
_SAMPLE_ROWS = 2048
_FINGERPRINT_COLUMNS = 32


def slices(table: Any) -> Iterator[Any]:
    """As float32, because half precision cannot tell a cosine of 0.999 from 1."""
    rows = max(1, _SLICE_VALUES // max(1, table[0].numel()))
    return (part.float() for part in table.split(rows))


def mean_row(table: Any) -> Any:
    return sum(part.sum(0) for part in slices(table)) / len(table)


def sample_of(table: Any) -> Any:
    return table[:: max(1, len(table) // _SAMPLE_ROWS)].float()


def cosines(table: Any, direction: Any) -> Any:
    import torch

    unit = torch.nn.functional.normalize(direction.float(), dim=0)
    parts = [part @ unit / part.norm(dim=1).clamp_min(1e-30) for part in slices(table)]
    return torch.cat(parts).cpu()


def fingerprints(table: Any) -> Any:
    """A number for each row, from the bits of its first values. Equal rows get the same."""
    import torch

    bits = table[:, :_FINGERPRINT_COLUMNS].float().contiguous().view(torch.int32).cpu()
    factors = torch.randint(1 << 62, bits.shape[1:], generator=torch.Generator().manual_seed(0))
    return (bits * (2 * factors + 1)).sum(1)
