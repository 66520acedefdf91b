"""The values in a dataset's row, as pandas, Arrow and pasted text give them."""

import math
from collections.abc import Mapping
from typing import Any

from tokview.core.errors import InputError
from tokview.core.json_text import parse_pasted
from tokview.core.phrases import quote


def is_missing(value: Any) -> bool:
    """Tells whether a cell is empty: None, NaN, or one of pandas' own marks."""
    is_nan = isinstance(value, float) and math.isnan(value)
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


def to_plain(value: Any) -> Any:
    """Turns arrays and tensors into lists, also where dicts and lists nest them."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        has_only_ints = set(map(type, value)) <= {int}
        return list(value) if has_only_ints else list(map(to_plain, value))
    return value


def read_option(row: Mapping[str, Any], column: str, kind: type) -> Any:
    """Reads a cell that must hold a `kind`, perhaps printed. Gives None for an empty one."""
    value = row.get(column)
    if is_missing(value) or (isinstance(value, str) and not value.strip()):
        return None
    name = f"The column {quote(column)}"
    value = parse_pasted(name, value) if isinstance(value, str) else to_plain(value)
    if value is not None and not isinstance(value, kind):
        wanted = "a list" if kind is list else "a dict"
        raise InputError(f"{name} must hold {wanted}; got {quote(value)}.")
    return value
