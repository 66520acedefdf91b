"""The keys and values at the start of a GGUF file. Its tensors are never read.

The makers' `gguf` package takes 13 seconds on Llama 3's vocabulary, and believes any count.
"""

import mmap
import struct
from pathlib import Path
from typing import Any

from tokview.core.errors import InputError, LimitError
from tokview.core.limits import MAX_FILE_BYTES, MAX_GGUF_HEADER_BYTES, MAX_GGUF_KEYS, MAX_TOKEN_ID

MAGIC = b"GGUF"
_VERSIONS = (2, 3)
#: The format numbers its types. These are the numeric ones, with their codes in `struct`.
_NUMBERS = dict(enumerate("BbHhIif?")) | {10: "Q", 11: "q", 12: "d"}
_STRING = 8
_ARRAY = 9
_LENGTH_BYTES = 8
#: A name's length, the number of dimensions, a type and an offset.
_LEAST_TENSOR_BYTES = 24
_DEEPEST = 4


def read_header(path: Path) -> dict[str, Any]:
    """Reads the keys and values of a GGUF file. An array of bytes comes as `bytes`."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return _Reader(path.name, data).header()


class _Reader:
    """A position in a GGUF file. It believes no count that the file has no room for."""

    def __init__(self, name: str, data: mmap.mmap) -> None:
        self._name = name
        self._data = data
        self._position = len(MAGIC)
        # The version is a small number, so it starts with zeros only in a big-endian file.
        self._order = ">" if data[4:6] == b"\0\0" else "<"

    def header(self) -> dict[str, Any]:
        version = self._number("I")
        if version not in _VERSIONS:
            raise InputError(f"{self._name} has GGUF version {version}; tokview reads 2 and 3.")
        self._count("tensors", _LEAST_TENSOR_BYTES, MAX_TOKEN_ID)
        values = {}
        for _ in range(self._count("keys", _LENGTH_BYTES, MAX_GGUF_KEYS)):
            [key] = self._strings(1)
            values[key] = self._value(self._number("I"), 0)
        return values

    def _take(self, size: int) -> bytes:
        self._check_room(self._position + size)
        self._position += size
        return self._data[self._position - size : self._position]

    def _check_room(self, end: int) -> None:
        """Refuses a header that would reach past the file's end, or past the limit."""
        if end > len(self._data):
            raise InputError(
                f"{self._name} ends in the middle of its header, after {len(self._data):,} bytes. "
                "It was cut short or is damaged."
            )
        if end > MAX_GGUF_HEADER_BYTES:
            limit = MAX_GGUF_HEADER_BYTES // 10**6
            raise LimitError(f"The header of {self._name} is past the limit of {limit} MB.")

    def _number(self, code: str) -> Any:
        return struct.unpack(self._order + code, self._take(struct.calcsize(code)))[0]

    def _count(self, what: str, least_bytes_each: int, most: int) -> int:
        """Reads a count, and refuses one that is past `most` or that the file cannot hold."""
        count: int = self._number("Q")
        if count > most:
            raise LimitError(
                f"{self._name} is damaged: it claims {count:,} {what}, and the limit is {most:,}."
            )
        self._check_room(self._position + count * least_bytes_each)
        return count

    def _value(self, kind: int, depth: int) -> Any:
        """Reads a value of the type numbered `kind`, inside `depth` arrays."""
        if kind == _STRING:
            return self._strings(1)[0]
        if kind in _NUMBERS:
            return self._number(_NUMBERS[kind])
        if kind != _ARRAY or depth > _DEEPEST:
            raise InputError(
                f"{self._name} is damaged: no value can stand at byte {self._position:,}."
            )
        inner = self._number("I")
        size = struct.calcsize(_NUMBERS[inner]) if inner in _NUMBERS else _LENGTH_BYTES
        count = self._count("values in a list", size, MAX_TOKEN_ID)
        if inner == _STRING:
            return self._strings(count)
        if inner not in _NUMBERS:
            return [self._value(inner, depth + 1) for _ in range(count)]
        data = self._take(count * size)
        code = _NUMBERS[inner]
        if code in "Bb":
            return data
        return list(struct.unpack(f"{self._order}{count}{code}", data))

    def _strings(self, count: int) -> list[str]:
        """Reads strings in one loop with no calls of ours, as there may be half a million."""
        data = self._data
        position = self._position
        found = []
        length_at = struct.Struct(self._order + "Q").unpack_from
        room = min(len(data), MAX_GGUF_HEADER_BYTES)
        for _ in range(count):
            start = position + _LENGTH_BYTES
            position = start + (length_at(data, position)[0] if start <= room else 0)
            if position - start > MAX_FILE_BYTES:
                raise InputError(
                    f"{self._name} is damaged: its header claims a text of "
                    f"{position - start:,} bytes."
                )
            if position > room:
                self._check_room(position)
            found.append(data[start:position].decode(errors="backslashreplace"))
        self._position = position
        return found
