"""Strings that a class spells out in its code. A token with such a name cannot follow a rename."""

import ast
import inspect
import sys
from collections.abc import Iterator
from functools import cache

_BASE_MODULES = ("transformers.tokenization_", "transformers.processing_", "transformers.utils")


@cache
def spelled_out(cls: type, *, on_load: bool) -> frozenset[str]:
    """With `on_load`, also those that it uses while it is being built."""
    modules = {base.__module__ for base in cls.__mro__}
    own = (
        name for name in modules if "transformers" in name and not name.startswith(_BASE_MODULES)
    )
    return frozenset(text for name in own for text in _module_strings(name, on_load))


def _module_strings(name: str, on_load: bool) -> Iterator[str]:
    try:
        tree = ast.parse(inspect.getsource(sys.modules[name]))
    except (KeyError, OSError, TypeError, SyntaxError):
        return
    # Only bodies: an argument's default gives way to the saved value.
    statements = [
        statement
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef) and (on_load or node.name != "__init__")
        for statement in node.body
    ]
    statements += [node for node in tree.body if on_load and isinstance(node, ast.Assign)]
    for statement in statements:
        for node in ast.walk(statement):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value
