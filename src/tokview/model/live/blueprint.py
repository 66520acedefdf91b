"""What a model would be if it were built anew from changed configs.

Reloading does just that, so the live model must become the same. Building on the meta device takes
no memory, and a build with one more token shows everything that depends on their number.
"""

import copy
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from typing import Any, NamedTuple

from tokview.backends.library_errors import failing_as, silence_library
from tokview.core.errors import EditError
from tokview.core.plan import Key
from tokview.model.configs import GENERATION
from tokview.model.live.inspection import get_core, is_transformers_class, read_configs

#: The module in which a model from files keeps the token tensors that its class has no place for.
UNUSED_TENSORS = "unused_tensors"
_COPIED_ID = re.compile(r"\w*(?:padding_idx|token_id|token_index)|(?:pad|eos|bos)_(?:index|idx)")


class TokenTensor(NamedTuple):
    """A tensor with an entry for every token."""

    #: The module's path, and the attribute.
    place: Key
    axis: int
    size: int


def get_holder(root: Any, path: str) -> Any:
    """Gives the module or config at a dotted path, or None if it is not there."""
    holder = root
    for name in path.split("."):
        if name:
            holder = getattr(holder, name, None)
    return holder


def build_on_meta(build: Callable[[], Any], failure: str) -> Any:
    """Builds a model that takes no memory, and leaves the random seeds as they are."""
    import torch

    def run() -> Any:
        with (
            failing_as(EditError, failure),
            silence_library(),
            warnings.catch_warnings(),
            torch.random.fork_rng(devices=[]),
            torch.device("meta"),
        ):
            warnings.simplefilter("ignore")
            return build()

    # The default device is per thread. So a Ctrl-C can never leave the user's on meta.
    with ThreadPoolExecutor(1) as worker:
        return worker.submit(run).result()


class Blueprint:
    """A model as it would be built with this number of rows and these values in its configs."""

    def __init__(self, model: Any, rows: int, values: Mapping[Key, Any]) -> None:
        configs = read_configs(model)
        self._core = get_core(model)
        self._rows = rows
        self._values = {key: value for key, value in values.items() if key[0] != GENERATION}
        text_sizes = (configs.size, configs.known_rows)
        self._size_keys = [key for key, size in configs.sizes.items() if size in text_sizes]

    @cached_property
    def _wanted(self) -> Any:
        return self._build(self._rows)

    @cached_property
    def _larger(self) -> Any:
        return self._build(self._rows + 1)

    def _build(self, rows: int) -> Any:
        model_class = type(self._core)
        class_name = model_class.__name__
        failure = EditError(f"{class_name} is not a transformers model.")
        # A user's subclass may want more arguments than its parent.
        for cls in filter(is_transformers_class, model_class.__mro__):
            if cls is not model_class and cls.__name__.endswith("PreTrainedModel"):
                break
            try:
                build = partial(self._build_class, cls, rows)
                return build_on_meta(build, f"{class_name} cannot be built with {rows:,} rows")
            except EditError as error:
                failure = error
        raise failure

    def _build_class(self, cls: type, rows: int) -> Any:
        config = copy.deepcopy(self._core.config)
        changes = {**self._values, **dict.fromkeys(self._size_keys, rows)}
        for (where, name), value in changes.items():
            setattr(get_holder(config, where.partition(".")[2]), name, value)
        return cls(config)

    def list_token_tensors(self) -> Iterator[TokenTensor]:
        """Lists the tensors that grow by one entry with each token."""
        larger = dict(_list_tensors(self._larger))
        for place, tensor in _list_tensors(self._wanted):
            lengths = zip(tensor.shape, larger[place].shape, strict=True)
            growth = [after - before for before, after in lengths]
            if not any(growth):
                continue
            if [step for step in growth if step] != [1]:
                raise EditError(
                    f"{'.'.join(place)} depends on the vocabulary, but has no row for each token. "
                    "Use the model's own methods."
                )
            axis = growth.index(1)
            yield TokenTensor(place, axis, tensor.shape[axis])
        for name in getattr(get_holder(self._core, UNUSED_TENSORS), "_buffers", ()):
            yield TokenTensor((UNUSED_TENSORS, name), 0, self._rows)

    def sizes(self) -> dict[Key, Any]:
        """Finds each number in a module or a config that follows the number of rows."""
        larger = dict(_list_attributes(self._larger))
        return {
            key: value
            for key, value in _list_attributes(self._wanted)
            if type(value) is int and larger.get(key, value) != value
        }

    def find_copied_ids(self) -> dict[Key, Any]:
        """Finds the ids that modules take from the config as they are built, as `padding_idx`."""
        return {
            key: value
            for key, value in _list_attributes(self._wanted)
            if _COPIED_ID.fullmatch(key[1]) and isinstance(value, int | list | None)
        }


def _list_tensors(model: Any) -> Iterator[tuple[Key, Any]]:
    for path, module in model.named_modules(remove_duplicate=False):
        for name, tensor in (*module._parameters.items(), *module._buffers.items()):
            if tensor is not None:
                yield (path, name), tensor


def _list_attributes(model: Any) -> Iterator[tuple[Key, Any]]:
    """Lists the attributes of every module and config. A module may have its own config."""
    holders = list(model.named_modules())
    seen = set()
    for path, holder in holders:  # It grows as configs are found.
        for name, value in vars(holder).items():
            if not hasattr(type(value), "model_type"):
                yield (path, name), value
            elif id(value) not in seen:
                seen.add(id(value))
                holders.append((f"{path}.{name}".lstrip("."), value))
