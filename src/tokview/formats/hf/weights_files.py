"""The names and shapes of the tensors in a folder's weights. No weight is read."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from safetensors import safe_open

from tokview.backends.library_errors import failing_as
from tokview.core.errors import InputError
from tokview.core.files import is_lfs_pointer, json_object, read_config
from tokview.core.phrases import quote

MODEL, ADAPTER = "model", "adapter_model"
_STANDARD = re.compile(
    r"(?:model|pytorch_model|adapter_model)(?:(?:\.safetensors)?-\d+-of-\d+)?"
    r"\.(?:safetensors|bin)(?:\.index\.json)?"
)
#: What transformers, vLLM, llama.cpp's converter or sentence-transformers takes for the model.
_FOUND_BY_A_LOADER = re.compile(
    r"(?:(?:pytorch_|adapter_|tf_|flax_|rust_|openvino_)?model|consolidated)(?:[._-].*)?"
    r"\.(?:safetensors|bin|pth|h5|msgpack|ot|xml|onnx(?:[._]data)?|index(?:\.\w+)?\.json)"
)
_EXPORT_FOLDERS = ("onnx", "openvino")


class Header(NamedTuple):
    shape: tuple[int, ...]
    dtype: str
    file: str


class NoHeadersError(InputError):
    """The weights are there and may be sound, but their shapes cannot be seen."""


def is_weights_file(name: str) -> bool:
    return _FOUND_BY_A_LOADER.fullmatch(Path(name).name) is not None


def weights_files(folder: Path, tensors: Collection[str] = ()) -> list[str]:
    """Every copy of the folder's model, in any format. So is a file with one of these tensors."""
    found = {path for path in folder.glob("*") if is_weights_file(path.name)}
    for index in [path for path in found if path.suffix == ".json"]:
        shard_of = json_object(index).get("weight_map")
        shards = set(map(str, shard_of.values())) if isinstance(shard_of, dict) else set()
        found.update(folder / name for name in shards if Path(name).name == name)
    for path in set(folder.glob("*.safetensors")) - found if tensors else ():
        with suppress(InputError):
            if not _headers(path).keys().isdisjoint(tensors):
                found.add(path)
    for name in _EXPORT_FOLDERS:
        found.update(path for path in (folder / name).glob("*") if is_weights_file(path.name))
    return sorted(path.relative_to(folder).as_posix() for path in found if os.path.isfile(path))


def loaded_files(folder: Path, stem: str) -> set[str]:
    """Those that `read_headers` reads."""
    files = {header.file for header in (read_headers(folder, stem) or {}).values()}
    is_sharded = bool(files) and files != {f"{stem}.safetensors"}
    return {*files, f"{stem}.safetensors.index.json"} if is_sharded else files


def read_headers(folder: Path, stem: str) -> dict[str, Header] | None:
    """Of the files that a loader would take. None if the folder has no such weights."""
    single, index = folder / f"{stem}.safetensors", folder / f"{stem}.safetensors.index.json"
    if single.exists():
        return _headers(single)
    if index.exists():
        return _sharded(index)
    names = sorted(path.name for path in folder.glob("*") if _STANDARD.fullmatch(path.name))
    present = [name for name in names if (stem == ADAPTER) == (ADAPTER in name)]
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
        if not os.path.isfile(index.parent / name):
            raise InputError(f"{index.name} lists {quote(name)}, which is missing.")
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
