"""What depends on the installed releases of transformers and tokenizers.

The switches say what transformers can do; `make releases` checks each against what every release
really does. `is_same_model` rests on how tokenizers keeps a model in memory.
"""

import ctypes
from typing import Any

import transformers

VERSION: str = transformers.__version__
_RELEASE = tuple(int(part) for part in VERSION.split(".")[:2])

V5 = _RELEASE >= (5, 0)
HAS_CUSTOM_ROLES = _RELEASE >= (4, 47)
READS_TEMPLATE_FILE = _RELEASE >= (4, 47)
READS_TEMPLATE_FOLDER = _RELEASE >= (4, 52)
#: It ignores a config's listed special tokens when the config also has a table of custom roles.
DROPS_LIST_BESIDE_ROLES = (5, 1) <= _RELEASE < (5, 18)


def is_same_model(first: Any, second: Any) -> bool:
    """Tells whether two wrappers hold the very same Rust model. False proves nothing.

    `backend.model` is a new wrapper each time, and the library offers no way to compare two.
    Comparing their content takes 0.4 s on Llama 3, which every edit would have to pay.
    """
    return type(first) is type(second) and _fields(first) == _fields(second)


def _fields(wrapper: Any) -> bytes:
    """Reads the wrapper's memory after Python's header, which holds the address of the model."""
    header = object.__basicsize__
    return ctypes.string_at(id(wrapper) + header, type(wrapper).__basicsize__ - header)
