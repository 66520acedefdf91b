"""The Python code that a class has put on its backend, which a rebuilt backend must have too."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from types import BuiltinMethodType, CellType, FunctionType, MethodType
from typing import Any


@dataclass(frozen=True)
class Patches:
    """The stages and the attributes of a backend that its JSON does not hold."""

    #: Pipeline stages that are written in Python.
    stages: Mapping[str, Any] = field(default_factory=dict)
    #: Set on the object itself, as CLIP does with `decode`.
    attributes: Mapping[str, Any] = field(default_factory=dict)
    #: The backend that the attributes were set on, and may refer to.
    owner: Any = None

    @classmethod
    def of(cls, backend: Any, custom_stages: Iterable[str]) -> "Patches":
        """Reads the patches of a backend. `custom_stages` names those written in Python."""
        stages = {name: getattr(backend, name) for name in custom_stages}
        attributes = dict(vars(backend))
        return cls(stages, attributes, backend if attributes else None)

    def copy_to(self, backend: Any) -> None:
        """Puts the same patches on another backend."""
        for name, stage in self.stages.items():
            setattr(backend, name, stage)
        for name, value in self.attributes.items():
            setattr(backend, name, self._pointed_at(backend, value, ()))

    def _pointed_at(self, backend: Any, value: Any, enclosing: tuple[Any, ...]) -> Any:
        """Copies a patch so that it refers to `backend` in place of the old one.

        Left as it is, it would keep calling the old backend, which lacks the new tokens.
        `enclosing` holds the values that are being copied, to end a cycle.
        """
        if value is self.owner:
            return backend
        if any(value is outer for outer in enclosing):
            return value

        def moved(inner: Any) -> Any:
            return self._pointed_at(backend, inner, (*enclosing, value))

        if isinstance(value, BuiltinMethodType) and value.__self__ is self.owner:
            return getattr(type(backend), value.__name__).__get__(backend)
        if isinstance(value, MethodType) and value.__self__ is self.owner:
            return MethodType(moved(value.__func__), backend)
        if isinstance(value, partial):
            return partial(moved(value.func), *map(moved, value.args), **value.keywords)
        if isinstance(value, FunctionType) and value.__closure__:
            cells = tuple(CellType(moved(cell.cell_contents)) for cell in value.__closure__)
            copy = FunctionType(value.__code__, value.__globals__, None, value.__defaults__, cells)
            copy.__kwdefaults__ = value.__kwdefaults__
            return copy
        return value
