"""Rewrites and compares safetensors files as bytes.

The library can only write a file whose tensors are all in memory, and a shard has gigabytes.
"""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

_METADATA = "__metadata__"
#: The header's length comes first, in so many bytes. The data starts at a multiple of them.
_LENGTH_BYTES = 8
_BLOCK_BYTES = 1 << 22


class NewTensor(NamedTuple):
    """What takes the place of a stored tensor. It has the same dtype."""

    shape: tuple[int, ...]
    data: memoryview

    def read(self, start: int, length: int) -> memoryview:
        return self.data[start : start + length]


class StoredTensor(NamedTuple):
    """Where a tensor's bytes are in a file."""

    shape: tuple[int, ...]
    path: Path
    start: int
    length: int

    def read(self, start: int, length: int) -> bytes:
        """Reads some of its bytes, and none past its end."""
        with self.path.open("rb") as file:
            file.seek(self.start + start)
            return file.read(min(length, self.length - start))

    def read_blocks(self) -> Iterator[bytes]:
        for start in range(0, self.length, _BLOCK_BYTES):
            yield self.read(start, _BLOCK_BYTES)

    def is_start_of(self, other: "NewTensor | StoredTensor") -> bool:
        """Tells whether the other tensor begins with all of this one's bytes."""
        for number, block in enumerate(self.read_blocks()):
            theirs = other.read(number * _BLOCK_BYTES, len(block))
            # Unlike ==, this compares a view at the speed of memory.
            if len(theirs) != len(block) or not block.startswith(theirs):
                return False
        return True

    def equals(self, other: NewTensor) -> bool:
        return self.shape == other.shape and self.is_start_of(other)


def _read_header(path: Path) -> tuple[dict[str, Any], int]:
    """Gives a file's header, and where its data starts."""
    with path.open("rb") as file:
        length = int.from_bytes(file.read(_LENGTH_BYTES), "little")
        return json.loads(file.read(length)), _LENGTH_BYTES + length


def locate_tensors(path: Path) -> dict[str, StoredTensor]:
    """Finds the tensors of a file that the library has read, in the order of their bytes."""
    header, data_start = _read_header(path)
    header.pop(_METADATA, None)
    tensors = {}
    for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        start, end = entry["data_offsets"]
        tensors[name] = StoredTensor(tuple(entry["shape"]), path, data_start + start, end - start)
    return tensors


def rewrite_shard(original: Path, target: Path, new: Mapping[str, NewTensor]) -> None:
    """Copies a file, with the `new` tensors in place of those of their names."""
    header, _ = _read_header(original)
    stored = locate_tensors(original)
    end = 0
    for name, tensor in stored.items():
        start = end
        end += len(new[name].data) if name in new else tensor.length
        header[name] |= {"shape": new.get(name, tensor).shape, "data_offsets": [start, end]}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % _LENGTH_BYTES)
    with target.open("wb") as file:
        file.write(len(text).to_bytes(_LENGTH_BYTES, "little") + text)
        for name, tensor in stored.items():
            file.writelines([new[name].data] if name in new else tensor.read_blocks())
