"""The one place where users' text and JSON files are read."""

import json
import os
from pathlib import Path
from typing import Any

from tokview.core.errors import InputError, LimitError
from tokview.core.limits import MAX_FILE_BYTES, MAX_NESTING
from tokview.core.phrases import quote

_LFS_POINTER = b"version https://git-lfs."


def read_stamp(path: Path) -> list[int]:
    """Gives a file's size and time, which change when it is written. Empty if it is missing."""
    try:
        status = path.lstat()
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns]


def is_lfs_pointer(path: Path) -> bool:
    """Tells whether a file is the stub that Git LFS leaves in place of the real one."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_LFS_POINTER)) == _LFS_POINTER


def check_not_lfs_pointer(path: Path) -> None:
    """Refuses a file that is only a Git LFS pointer."""
    if is_lfs_pointer(path):
        raise _lfs_error(path.name)


def check_not_lfs_start(name: str, start: bytes) -> None:
    """Refuses a file whose first bytes are those of a Git LFS pointer."""
    if start.startswith(_LFS_POINTER):
        raise _lfs_error(name)


def _lfs_error(name: str) -> InputError:
    return InputError(
        f"{name} is a Git LFS pointer, not the file itself. Run `git lfs pull` in its repository."
    )


def check_file_size(name: str, size: int) -> None:
    """Refuses a file that is past the size limit."""
    if size > MAX_FILE_BYTES:
        raise LimitError(f"{name} is {size:,} bytes; the limit is {MAX_FILE_BYTES // 10**6} MB.")


def read_bytes(path: Path) -> bytes:
    """Reads a whole file, unless it is past the size limit."""
    try:
        check_file_size(path.name, path.stat().st_size)
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)  # A pipe reports no size.
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    check_file_size(path.name, len(data))
    return data


def read_name_and_bytes(file: Any) -> tuple[str, bytes]:
    """Reads a path or an open binary file, and gives its name and its content."""
    if isinstance(file, str | os.PathLike):
        if "\0" in str(file):
            raise InputError(f"{quote(str(file))} is not a path: it holds a NUL.")
        path = Path(file).expanduser()
        return path.name, read_bytes(path)
    data = file.read(MAX_FILE_BYTES + 1) if hasattr(file, "read") else None
    if not isinstance(data, bytes):
        raise InputError(f"Expected the path of a file, or one open in binary; got {quote(file)}.")
    name = Path(str(getattr(file, "name", "the file"))).name
    check_file_size(name, len(data))
    return name, data


def decode_utf8(name: str, data: bytes) -> str:
    """Decodes a tokenizer's or a model's file. The libraries read those as UTF-8 alone."""
    check_not_lfs_start(name, data)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{name} is not UTF-8, so its own library cannot read it: line {line:,} has the byte "
            f"0x{error.object[error.start]:02x}. Save it as UTF-8."
        ) from None


def parse_json_of_any_depth(name: str, text: str) -> Any:
    """Parses JSON of any depth. An error names the file and the place."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise _json_error(name, error) from None
    except RecursionError:
        raise _too_deep(name) from None
    except ValueError as error:
        raise InputError(f"{name} is not usable JSON: {error}") from None


def parse_json(name: str, text: str) -> Any:
    """Parses JSON, and refuses it if it is nested too deeply."""
    return check_nesting(name, parse_json_of_any_depth(name, text))


def check_nesting(name: str, value: Any) -> Any:
    """Gives parsed JSON back, or refuses it if it is nested too deeply."""
    level = [value]
    for _ in range(MAX_NESTING + 1):
        containers = [item for item in level if isinstance(item, list | dict)]
        if not containers:
            return value
        level = []
        for container in containers:
            level.extend(container.values() if type(container) is dict else container)
    raise _too_deep(name)


def _too_deep(name: str) -> LimitError:
    return LimitError(f"{name} is nested too deeply; the limit is {MAX_NESTING} levels.")


def _json_error(name: str, error: json.JSONDecodeError) -> InputError:
    message = f"{name}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg})."
    # For a string that never ends, the parser gives its start, and no field but the message.
    is_cut_short = error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated")
    if is_cut_short:
        message += " It ends early, so it may have been cut short."
    return InputError(message)


def read_json(path: Path) -> Any:
    """Reads a JSON file, within the limits on size and nesting."""
    return parse_json(path.name, decode_utf8(path.name, read_bytes(path)))


def read_json_or_empty(path: Path) -> dict[str, Any]:
    """Reads the object in a JSON file. Empty if the file is missing or holds anything else."""
    try:
        value = read_json(path)
    except InputError:
        return {}
    return value if isinstance(value, dict) else {}


def read_config(path: Path) -> dict[str, Any]:
    """Reads a JSON file that must hold an object."""
    value = read_json(path)
    if not isinstance(value, dict):
        raise InputError(f"{path.name} must hold a JSON object, not {quote(value)}.")
    return value
