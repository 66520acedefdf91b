"""What a model would be if it were built anew from changed configs.

Reloading does just that, so the live model must become the same. Building on the meta device takes
no memory, and a build with one more token shows everything that depends on their number.
"""

import copy
import re
import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, reduce
from typing import Any, NamedTuple

from tokview.backends.library_errors import failing_as, library_silenced
from tokview.core.errors import EditError
from tokview.core.plan import Key
from tokview.model.configs import GENERATION
from tokview.model.live.inspection import configs_of, core_of, is_transformers_class

_COPIED_ID = re.compile(r"\w*(?:padding_idx|token_id|token_index)|(?:pad|eos|bos)_(?:index|idx)")


class TokenTensor(NamedTuple):
    """A tensor with an entry for every token."""

    #: The module's path, and the attribute.
    place: Key
    axis: int
    size: int


def holder_at(root: Any, path: str) -> Any:
    """A module or a config, or None if it is not there."""
    return reduce(lambda at, name: getattr(at, name, None), filter(None, path.split(".")), root)


class Blueprint:
    def __init__(self, model: Any, rows: int, values: Mapping[Key, Any]) -> None:
        configs = configs_of(model)
        self._core, self._rows = core_of(model), rows
        self._values = {key: value for key, value in values.items() if key[0] != GENERATION}
        same = (configs.size, configs.known_rows)
        self._size_keys = [key for key, size in configs.sizes.items() if size in same]

    @cached_property
    def _wanted(self) -> Any:
        return self._build(self._rows)

    @cached_property
    def _larger(self) -> Any:
        return self._build(self._rows + 1)

    def _build(self, rows: int) -> Any:
        # The default device is per thread. So a Ctrl-C can never leave the user's on meta.
        with ThreadPoolExecutor(1) as worker:
            return worker.submit(self._build_on_meta, rows).result()

    def _build_on_meta(self, rows: int) -> Any:
        import torch

        own, config = type(self._core), copy.deepcopy(self._core.config)
        failure = EditError(f"{own.__name__} is not a transformers model.")
        # A user's subclass may want more arguments than its parent.
        for cls in filter(is_transformers_class, own.__mro__):
            if cls is not own and cls.__name__.endswith("PreTrainedModel"):
                break
            try:
                with (
                    failing_as(EditError, f"{own.__name__} cannot be built with {rows:,} rows"),
                    library_silenced(),
                    warnings.catch_warnings(),
                    torch.random.fork_rng(devices=[]),
                    torch.device("meta"),
                ):
                    warnings.simplefilter("ignore")
                    changes = {**self._values, **dict.fromkeys(self._size_keys, rows)}
                    for (where, name), value in changes.items():
                        setattr(holder_at(config, where.partition(".")[2]), name, value)
                    return cls(config)
            except EditError as error:
                failure = error
        raise failure

    def token_tensors(self) -> Iterator[TokenTensor]:
        larger = dict(_tensors(self._larger))
        for place, tensor in _tensors(self._wanted):
            growth = [b - a for a, b in zip(tensor.shape, larger[place].shape, strict=True)]
            if not any(growth):
                continue
            if sorted(filter(None, growth)) != [1]:
                raise EditError(
                    f"{'.'.join(place)} depends on the vocabulary, but has no row for each token. "
                    "Use the model's own methods."
                )
            axis = growth.index(1)
            yield TokenTensor(place, axis, tensor.shape[axis])

    def sizes(self) -> dict[Key, Any]:
        """Each number in a module or a config that follows the number of rows."""
        larger = dict(_attributes(self._larger))
        return {
            key: value
            for key, value in _attributes(self._wanted)
            if type(value) is int and larger.get(key, value) != value
        }

    def copied_ids(self) -> dict[Key, Any]:
        """What modules took from the config when they were built, such as `padding_idx`."""
        return {
            key: value
            for key, value in _attributes(self._wanted)
            if _COPIED_ID.fullmatch(key[1]) and isinstance(value, int | list | None)
        }


def _tensors(model: Any) -> Iterator[tuple[Key, Any]]:
    for path, module in model.named_modules(remove_duplicate=False):
        for name, tensor in (*module._parameters.items(), *module._buffers.items()):
            if tensor is not None:
                yield (path, name), tensor


def _attributes(model: Any) -> Iterator[tuple[Key, Any]]:
    """Of every module and config. A module may have a copy of a config for itself."""
    holders, seen = list(model.named_modules()), set()
    for path, holder in holders:  # It grows as configs are found.
        for name, value in vars(holder).items():
            if not hasattr(type(value), "model_type"):
                yield (path, name), value
            elif id(value) not in seen:
                seen.add(id(value))
                holders.append((f"{path}.{name}".lstrip("."), value))
