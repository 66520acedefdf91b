"""What the installed releases of transformers and tokenizers can do.

`make releases` checks each switch against what every release really does.

`backend.model` is a new wrapper each time, and the library offers no way to compare two. Comparing
their content takes 0.4 s on Llama 3, which every edit would have to pay.
"""

import ctypes
from typing import Any

import transformers

VERSION: str = transformers.__version__
_RELEASE = tuple(int(part) for part in VERSION.split(".")[:2])

V5 = _RELEASE >= (5, 0)
HAS_CUSTOM_ROLES = READS_TEMPLATE_FILE = _RELEASE >= (4, 47)
READS_TEMPLATE_FOLDER = _RELEASE >= (4, 52)
#: It ignores a config's listed special tokens when the config also has a table of custom roles.
DROPS_LIST_BESIDE_ROLES = (5, 1) <= _RELEASE < (5, 18)


def share_one_model(one: Any, other: Any) -> bool:
    """False proves nothing: the caller then compares the content."""
    return type(one) is type(other) and _fields(one) == _fields(other)


def _fields(wrapper: Any) -> bytes:
    """The wrapper's own memory after Python's header. It holds the address of the model."""
    header = object.__basicsize__
    return ctypes.string_at(id(wrapper) + header, type(wrapper).__basicsize__ - header)
