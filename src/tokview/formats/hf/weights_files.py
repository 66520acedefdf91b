"""The names and shapes of the tensors in a folder's weights. No weight is read."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from safetensors import safe_open

from tokview.backends.library_errors import failing_as
from tokview.core.errors import InputError
from tokview.core.files import is_lfs_pointer, read_config, read_json_or_empty
from tokview.core.phrases import quote

#: How the names of the weights files begin.
MODEL = "model"
ADAPTER = "adapter_model"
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


class TensorHeader(NamedTuple):
    """What a safetensors file says of one tensor, with the name of that file."""

    shape: tuple[int, ...]
    dtype: str
    file: str


class NoHeadersError(InputError):
    """The weights are there and may be sound, but their shapes cannot be seen."""


def is_weights_file(name: str) -> bool:
    """Tells whether some loader takes a file of this name for the model."""
    return _FOUND_BY_A_LOADER.fullmatch(Path(name).name) is not None


def find_weights_files(folder: Path, tensors: Collection[str] = ()) -> list[str]:
    """Names the files of every copy of the folder's model, in any format.

    A safetensors file of any name counts too, if it holds one of these `tensors`.
    """
    found = {path for path in folder.glob("*") if is_weights_file(path.name)}
    indexes = [path for path in found if path.suffix == ".json"]
    for index in indexes:
        found.update(_listed_shards(index))
    if tensors:
        others = set(folder.glob("*.safetensors")) - found
        found.update(path for path in others if _holds_any(path, tensors))
    for name in _EXPORT_FOLDERS:
        found.update(path for path in (folder / name).glob("*") if is_weights_file(path.name))
    return sorted(path.relative_to(folder).as_posix() for path in found if os.path.isfile(path))


def _listed_shards(index: Path) -> list[Path]:
    """Gives the files beside an index that it lists. A damaged index lists none."""
    shard_of = read_json_or_empty(index).get("weight_map")
    if not isinstance(shard_of, dict):
        return []
    names = set(map(str, shard_of.values()))
    return [index.parent / name for name in names if Path(name).name == name]


def _holds_any(path: Path, tensors: Collection[str]) -> bool:
    try:
        return not read_file_headers(path).keys().isdisjoint(tensors)
    except InputError:
        return False


def find_loaded_files(folder: Path, stem: str) -> set[str]:
    """Names the files that `read_headers` reads."""
    headers = read_headers(folder, stem) or {}
    files = {header.file for header in headers.values()}
    is_sharded = bool(files) and files != {f"{stem}.safetensors"}
    if is_sharded:
        files.add(f"{stem}.safetensors.index.json")
    return files


def read_headers(folder: Path, stem: str) -> dict[str, TensorHeader] | None:
    """Reads the headers of the files that a loader would take. None if there are no such files."""
    single = folder / f"{stem}.safetensors"
    index = folder / f"{stem}.safetensors.index.json"
    if single.exists():
        return read_file_headers(single)
    if index.exists():
        return _sharded(index)
    names = sorted(path.name for path in folder.glob("*") if _STANDARD.fullmatch(path.name))
    if stem == ADAPTER:
        present = [name for name in names if ADAPTER in name]
    else:
        present = [name for name in names if ADAPTER not in name]
    if any(".bin" in name for name in present):
        raise NoHeadersError(f"{present[0]} is a pickle, which shows no shapes until it is loaded.")
    if present:
        raise InputError(f"{present[0]} is a shard, but {index.name} is missing.")
    return None


def _sharded(index: Path) -> dict[str, TensorHeader]:
    """Reads the headers of an index's shards, and refuses if a shard or a tensor is missing."""
    shard_of = read_config(index).get("weight_map")
    if not isinstance(shard_of, dict) or not all(type(name) is str for name in shard_of.values()):
        raise InputError(f"{index.name} has no weight_map from tensors to files.")
    headers: dict[str, TensorHeader] = {}
    for name in sorted(set(shard_of.values())):
        if not os.path.isfile(index.parent / name):
            raise InputError(f"{index.name} lists {quote(name)}, which is missing.")
        headers |= read_file_headers(index.parent / name)
    if missing := [tensor for tensor in shard_of if tensor not in headers]:
        raise InputError(f"{index.name} lists the tensor {missing[0]}, which no shard holds.")
    return headers


def read_file_headers(path: Path) -> dict[str, TensorHeader]:
    """Reads the header of each tensor in one safetensors file."""
    if is_lfs_pointer(path):
        raise NoHeadersError(f"{path.name} is only a Git LFS pointer. Run `git lfs pull`.")
    with (
        failing_as(InputError, f"{path.name} is damaged or cut short"),
        safe_open(path, "numpy") as file,
    ):
        headers = {}
        for name in file.keys():  # noqa: SIM118
            tensor = file.get_slice(name)
            headers[name] = TensorHeader(tuple(tensor.get_shape()), tensor.get_dtype(), path.name)
        return headers
