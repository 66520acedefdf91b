"""Whether two Python objects wrap the very same Rust model.

`backend.model` is a new wrapper each time, and the library offers no way to compare two. Comparing
their content takes 0.4 s on Llama 3, which every edit would have to pay.
"""

import ctypes
from typing import Any


def share_one_model(one: Any, other: Any) -> bool:
    """False proves nothing: the caller then compares the content."""
    return type(one) is type(other) and _fields(one) == _fields(other)


def _fields(wrapper: Any) -> bytes:
    """The wrapper's own memory after Python's header. It holds the address of the model."""
    header = object.__basicsize__
    return ctypes.string_at(id(wrapper) + header, type(wrapper).__basicsize__ - header)
