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
_NUMBERS = dict(enumerate("BbHhIif?")) | {10: "Q", 11: "q", 12: "d"}
_STRING, _ARRAY = 8, 9
_LENGTH_BYTES = 8
#: A name's length, the number of dimensions, a type and an offset.
_LEAST_TENSOR_BYTES = 24
_DEEPEST = 4


def read_header(path: Path) -> dict[str, Any]:
    """An array of bytes comes as `bytes`."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return _Reader(path.name, data).header()


class _Reader:
    def __init__(self, name: str, data: mmap.mmap) -> None:
        self._name, self._data, self._at = name, data, len(MAGIC)
        self._order = ">" if data[4:6] == b"\0\0" else "<"

    def header(self) -> dict[str, Any]:
        if (version := self._number("I")) not in _VERSIONS:
            raise InputError(f"{self._name} has GGUF version {version}; tokview reads 2 and 3.")
        self._count("tensors", _LEAST_TENSOR_BYTES, MAX_TOKEN_ID)
        values = {}
        for _ in range(self._count("keys", _LENGTH_BYTES, MAX_GGUF_KEYS)):
            [key] = self._strings(1)
            values[key] = self._value(self._number("I"), 0)
        return values

    def _take(self, size: int) -> bytes:
        self._check_room(self._at + size)
        self._at += size
        return self._data[self._at - size : self._at]

    def _check_room(self, end: int) -> None:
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
        count: int = self._number("Q")
        if count > most:
            raise LimitError(
                f"{self._name} is damaged: it claims {count:,} {what}, and the limit is {most:,}."
            )
        self._check_room(self._at + count * least_bytes_each)
        return count

    def _value(self, kind: int, depth: int) -> Any:
        if kind == _STRING:
            return self._strings(1)[0]
        if kind in _NUMBERS:
            return self._number(_NUMBERS[kind])
        if kind != _ARRAY or depth > _DEEPEST:
            raise InputError(f"{self._name} is damaged: no value can stand at byte {self._at:,}.")
        inner = self._number("I")
        size = struct.calcsize(_NUMBERS[inner]) if inner in _NUMBERS else _LENGTH_BYTES
        count = self._count("values in a list", size, MAX_TOKEN_ID)
        if inner == _STRING:
            return self._strings(count)
        if inner not in _NUMBERS:
            return [self._value(inner, depth + 1) for _ in range(count)]
        data = self._take(count * size)
        is_bytes = _NUMBERS[inner] in "Bb"
        return (
            data
            if is_bytes
            else list(struct.unpack(f"{self._order}{count}{_NUMBERS[inner]}", data))
        )

    def _strings(self, count: int) -> list[str]:
        """In one loop with no calls of ours, since a vocabulary has half a million."""
        data, at, found = self._data, self._at, []
        length_at = struct.Struct(self._order + "Q").unpack_from
        room = min(len(data), MAX_GGUF_HEADER_BYTES)
        for _ in range(count):
            start = at + _LENGTH_BYTES
            at = start + (length_at(data, at)[0] if start <= room else 0)
            if at - start > MAX_FILE_BYTES:
                raise InputError(
                    f"{self._name} is damaged: its header claims a text of {at - start:,} bytes."
                )
            if at > room:
                self._check_room(at)
            found.append(data[start:at].decode(errors="backslashreplace"))
        self._at = at
        return found
