"""The names and shapes of the tensors in a folder's weights. No weight is read."""

import re
from pathlib import Path
from typing import NamedTuple

from safetensors import safe_open

from tokview.backends.library_errors import failing_as
from tokview.core.errors import InputError
from tokview.core.files import is_lfs_pointer, read_config

MODEL, ADAPTER = "model", "adapter_model"
_WEIGHTS = re.compile(
    r"(?:model|pytorch_model|adapter_model)(?:-\d+-of-\d+)?\.(?:safetensors|bin)(?:\.index\.json)?"
)


class Header(NamedTuple):
    shape: tuple[int, ...]
    dtype: str
    file: str


class NoHeadersError(InputError):
    """The weights are there and may be sound, but their shapes cannot be seen."""


def is_weights_file(name: str) -> bool:
    return _WEIGHTS.fullmatch(name) is not None


def weights_files(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.glob("*model*") if is_weights_file(path.name))


def read_headers(folder: Path, stem: str) -> dict[str, Header] | None:
    """Of the files that a loader would take. None if the folder has no such weights."""
    single, index = folder / f"{stem}.safetensors", folder / f"{stem}.safetensors.index.json"
    if single.exists():
        return _headers(single)
    if index.exists():
        return _sharded(index)
    present = [name for name in weights_files(folder) if (stem == ADAPTER) == (ADAPTER in name)]
    if any(".bin" in name for name in present):
        raise NoHeadersError(f"{present[0]} is a pickle, which shows no shapes until it is loaded.")
    if present:
        raise InputError(f"{present[0]} is a shard, but {index.name} is missing.")
    return None


def _sharded(index: Path) -> dict[str, Header]:
    shard_of = read_config(index).get("weight_map")
    if not (isinstance(shard_of, dict) and all(isinstance(v, str) for v in shard_of.values())):
        raise InputError(f"{index.name} has no weight_map from tensors to files.")
    headers: dict[str, Header] = {}
    for name in sorted(set(shard_of.values())):
        if not (index.parent / name).is_file():
            raise InputError(f"{index.name} lists {name}, which is missing.")
        headers |= _headers(index.parent / name)
    if missing := [tensor for tensor in shard_of if tensor not in headers]:
        raise InputError(f"{index.name} lists the tensor {missing[0]}, which no shard holds.")
    return headers


def _headers(path: Path) -> dict[str, Header]:
    if is_lfs_pointer(path):
        raise NoHeadersError(f"{path.name} is only a Git LFS pointer. Run `git lfs pull`.")
    with (
        failing_as(InputError, f"{path.name} is damaged or cut short"),
        safe_open(path, "numpy") as file,
    ):
        parts = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118
        return {n: Header(tuple(p.get_shape()), p.get_dtype(), path.name) for n, p in parts.items()}
