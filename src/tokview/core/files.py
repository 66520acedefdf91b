"""The one place where users' text and JSON files are read."""

import codecs
import json
import re
from pathlib import Path
from typing import Any

from tokview.core.errors import InputError, LimitError
from tokview.core.limits import MAX_FILE_BYTES, MAX_NESTING

# UTF-32 LE comes first, because its mark starts with that of UTF-16 LE.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_UTF8_SEQUENCE = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}")
_LFS_POINTER = b"version https://git-lfs."


def is_lfs_pointer(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_LFS_POINTER)) == _LFS_POINTER


def check_not_lfs_pointer(path: Path) -> None:
    if is_lfs_pointer(path):
        raise _lfs_error(path.name)


def _lfs_error(name: str) -> InputError:
    return InputError(
        f"{name} is a Git LFS pointer, not the file itself. Run `git lfs pull` in its repository."
    )


def check_file_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise LimitError(f"{name} is {size:,} bytes; the limit is {MAX_FILE_BYTES // 10**6} MB.")


def read_bytes(path: Path) -> bytes:
    try:
        check_file_size(path.name, path.stat().st_size)
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)  # A pipe reports no size.
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    check_file_size(path.name, len(data))
    return data


def decode_text(name: str, data: bytes) -> tuple[str, str]:
    """The text and its encoding: by byte-order mark, else UTF-8, else Windows-1252."""
    if data.startswith(_LFS_POINTER):
        raise _lfs_error(name)
    encoding = next((codec for mark, codec in _MARKS if data.startswith(mark)), None)
    encoding = encoding or _unmarked_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{name}, line {line}: byte 0x{data[error.start]:02x} is not valid {encoding}. "
            "Save the file as UTF-8."
        ) from None
    if "\0" in text:
        raise InputError(f"{name} is not a text file: it holds NUL bytes.")
    return text.lstrip("\ufeff"), encoding


def _unmarked_encoding(data: bytes) -> str:
    even, odd = data[0:4096:2].count(0), data[1:4096:2].count(0)
    if max(even, odd) * 8 > min(len(data), 4096):
        return "utf-16-le" if odd > even else "utf-16-be"
    try:
        data.decode()
    except UnicodeDecodeError:
        # Damaged UTF-8 must be reported: read as Windows-1252 it would be silent mojibake.
        return "utf-8" if _UTF8_SEQUENCE.search(data) else "cp1252"
    return "utf-8"


def parse_json(name: str, text: str) -> Any:
    too_deep = LimitError(f"{name} is nested too deeply; the limit is {MAX_NESTING} levels.")
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        raise json_error(name, error) from None
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise InputError(f"{name} is not usable JSON: {error}") from None
    level = [value]
    for _ in range(MAX_NESTING + 1):
        containers = [item for item in level if isinstance(item, list | dict)]
        if not containers:
            return value
        level = [c for item in containers for c in (item.values() if type(item) is dict else item)]
    raise too_deep


def json_error(name: str, error: json.JSONDecodeError) -> InputError:
    cut_short = error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated")
    return InputError(
        f"{name}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg})."
        + (" It ends early, so it may have been cut short." if cut_short else "")
    )


def read_json(path: Path) -> Any:
    return parse_json(path.name, decode_text(path.name, read_bytes(path))[0])


def json_object(path: Path) -> dict[str, Any]:
    """Empty if the file is missing or holds anything else."""
    try:
        value = read_json(path)
    except InputError:
        return {}
    return value if isinstance(value, dict) else {}
