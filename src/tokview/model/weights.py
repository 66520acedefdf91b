"""Small reads of a model's weights, the same for a loaded model and for files.

Files are read with numpy, so the checks that look at rows need no torch.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokview.core.errors import InputError
from tokview.formats.hf.shards import StoredTensor, locate_tensors
from tokview.model.files.checkpoint import Checkpoint
from tokview.model.files.headers import find_table_names
from tokview.model.live.inspection import explain_unreadable, get_core
from tokview.model.live.row_scores import get_token_weights

Values = NDArray[np.float32]
#: These bound the time and the memory of a look, however large the model is.
_SAMPLE_VALUES = 1 << 18
_START_VALUES = 1 << 12
_MOST_TENSORS = 256
_ROWS_AT_ONCE = 256
#: numpy has no bfloat16. Its bits are the upper half of a float32's.
_STORED_AS = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}


@dataclass(eq=False)
class TokenTable:
    """The input embeddings or the output head."""

    label: str
    shape: tuple[int, ...]
    read: Callable[[Sequence[int]], Values]
    _is_finite: dict[int, bool] = field(default_factory=dict)

    @cached_property
    def sample_ids(self) -> range:
        """Evenly spaced rows. Of a small table, they are all."""
        return range(0, self.shape[0], max(1, prod(self.shape) // _SAMPLE_VALUES))

    @cached_property
    def sample(self) -> Values:
        return self.read(self.sample_ids)

    def find_not_finite(self, ids: Sequence[int]) -> list[int]:
        """Finds the rows, among these and the sample, that hold a NaN or an infinity."""
        known = self._is_finite
        if not known:
            known.update(zip(self.sample_ids, _are_finite(self.sample), strict=True))
        unread = [id_ for id_ in ids if id_ < self.shape[0] and id_ not in known]
        for start in range(0, len(unread), _ROWS_AT_ONCE):
            some = unread[start : start + _ROWS_AT_ONCE]
            known.update(zip(some, _are_finite(self.read(some)), strict=True))
        return [id_ for id_, is_finite in known.items() if not is_finite]


def _are_finite(rows: Values) -> list[bool]:
    return [bool(row.all()) for row in np.isfinite(rows)]


class _TensorStart(NamedTuple):
    name: str
    read: Callable[[], Values]


@dataclass(eq=False)
class Weights:
    """What can be seen of a model's tensors. A tensor that cannot be read is left out."""

    shapes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    #: The input embeddings, and then the head if that is a tensor of its own.
    tables: Sequence[TokenTable] = ()
    starts: Sequence[_TensorStart] = ()

    @cached_property
    def damaged_names(self) -> list[str]:
        """The tensors with NaN or overflow among their first values. A mask may hold -inf."""
        step = len(self.starts) // _MOST_TENSORS + 1
        return [start.name for start in self.starts[::step] if not (start.read() < np.inf).all()]


def read_weights(model: Any, files: Checkpoint | None) -> Weights:
    """Looks at a loaded model, or else at its files with the changes that are not saved yet."""
    if model is not None:
        return _read_loaded(model)
    if files is None:
        return Weights()
    weights = _read_files(files)
    if files.rows:
        return replace(weights, tables=_list_loaded_tables(files.rows.hollow.model))
    if files.base:
        base = _read_files(files.base)
        return replace(weights, shapes=base.shapes, tables=weights.tables or base.tables)
    return weights


def _read_loaded(model: Any) -> Weights:
    tensors = dict(get_core(model).named_parameters())
    starts = [
        _TensorStart(name, partial(_read_loaded_start, tensor))
        for name, tensor in tensors.items()
        if not explain_unreadable(tensor)
    ]
    shapes = {name: tuple(tensor.shape) for name, tensor in tensors.items()}
    return Weights(shapes, _list_loaded_tables(model), starts)


def _list_loaded_tables(model: Any) -> list[TokenTable]:
    tables = []
    with suppress(InputError):
        labels = ("the input embeddings", "the output head")
        for label, tensor in zip(labels, get_token_weights(model), strict=False):
            tables.append(TokenTable(label, tuple(tensor.shape), partial(_read_rows, tensor)))
    return tables


def _read_rows(tensor: Any, ids: Sequence[int]) -> Values:
    rows: Values = tensor[list(ids)].float().cpu().numpy()
    return rows


def _read_loaded_start(tensor: Any) -> Values:
    values: Values = tensor.detach().flatten()[:_START_VALUES].float().cpu().numpy()
    return values


def _read_files(files: Checkpoint) -> Weights:
    return files.contents.derive("weights", partial(_open_files, files))


def _open_files(files: Checkpoint) -> Weights:
    headers = files.contents.headers or {}
    locate = cache(lambda file: locate_tensors(files.folder / file))
    # The hub's cache has only the shards that something has asked for.
    shards = {header.file for header in headers.values()}
    present = {file for file in shards if (files.folder / file).is_file()}
    readable = {
        name: header
        for name, header in headers.items()
        if header.dtype in _STORED_AS and header.file in present
    }

    def read_start(name: str) -> Values:
        header = readable[name]
        return _read_values(locate(header.file)[name], header.dtype, 0, _START_VALUES)

    def list_tables() -> Iterator[TokenTable]:
        for name in find_table_names(headers, files.stored_facts().rows):
            if header := readable.get(name):
                read = partial(_read_stored_rows, locate(header.file)[name], header.dtype)
                yield TokenTable(name, header.shape, read)

    shapes = {name: header.shape for name, header in headers.items()}
    starts = [_TensorStart(name, partial(read_start, name)) for name in readable]
    return Weights(shapes, list(list_tables()), starts)


def _read_stored_rows(tensor: StoredTensor, dtype: str, ids: Sequence[int]) -> Values:
    width = tensor.shape[1]
    return np.stack([_read_values(tensor, dtype, id_ * width, width) for id_ in ids])


def _read_values(tensor: StoredTensor, dtype: str, start: int, count: int) -> Values:
    kind = np.dtype(_STORED_AS[dtype])
    values = np.frombuffer(tensor.read(start * kind.itemsize, count * kind.itemsize), kind)
    if dtype == "BF16":
        return (values.astype(np.uint32) << 16).view(np.float32)
    return values.astype(np.float32)
