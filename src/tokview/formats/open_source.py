"""Turns whatever the user passed into a driver for its tokenizer."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from tokview.backends.compat.config_dialects import is_config
from tokview.backends.driver import Driver
from tokview.backends.wrapping import make_driver
from tokview.core.errors import InputError
from tokview.core.file_names import CONFIG_FILE, SPECIAL_TOKENS_FILE, TOKENIZER_FILE
from tokview.core.files import check_not_lfs_pointer, read_json
from tokview.core.phrases import quote
from tokview.formats.gguf_file import open_gguf
from tokview.formats.gguf_header import MAGIC
from tokview.formats.hf.folder import (
    find_lone_config,
    find_lone_vocabulary,
    open_config,
    open_folder,
)
from tokview.formats.hf.hub import as_local_path, is_hub_name
from tokview.formats.hf.loading import LoadOptions, fetch_folder
from tokview.formats.hf.tokenizer_file import is_tokenizer_file, open_tokenizer_file, read_whole
from tokview.formats.sentencepiece_tokenizer import (
    open_sentencepiece_file,
    open_sentencepiece_processor,
)
from tokview.formats.tekken_file import is_tekken, open_tekken
from tokview.formats.tiktoken_file import RANK_LINE, open_encoding, open_rank_file

#: The readers of other libraries' objects, by the name of the class.
_OBJECTS = {"SentencePieceProcessor": open_sentencepiece_processor, "Encoding": open_encoding}
_START_BYTES = 256
_ONLY_FOR_RANKS = "pattern= is for a file of tiktoken ranks. Any other tokenizer has its own."


class JsonFormat(NamedTuple):
    """A kind of JSON file: its usual names, the test of its content, and its reader."""

    names: str
    recognises: Callable[[Any], bool]
    open: Callable[[Path, Any], Driver]


def _open_tokenizer_json(path: Path, content: Any) -> Driver:
    if path.name == TOKENIZER_FILE and (path.parent / CONFIG_FILE).is_file():
        # With the roles beside it, or saving in place would wipe them.
        return open_folder(str(path.parent), path.parent, LoadOptions(), generic=True)
    return open_tokenizer_file(path, content)


_FORMATS = (
    JsonFormat(TOKENIZER_FILE, is_tokenizer_file, _open_tokenizer_json),
    JsonFormat(f"{CONFIG_FILE} or {SPECIAL_TOKENS_FILE}", is_config, open_config),
    JsonFormat("tekken.json", is_tekken, open_tekken),
)


def open_source(source: Any, options: LoadOptions) -> Driver:
    """Opens a tokenizer object, a file, a folder or a hub name, and gives its driver."""
    if not isinstance(source, str | os.PathLike):
        if options.pattern is not None:
            raise InputError(_ONLY_FOR_RANKS)
        return _opener_for(source)(source)
    try:
        return _open_path(source, options)
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Could not load a tokenizer from {quote(str(source))}: {error}"
        ) from error


def _opener_for(source: Any) -> Callable[[Any], Driver]:
    """Chooses the function that makes a driver for an object."""
    for cls in type(source).__mro__:
        if cls.__name__ in _OBJECTS and cls.__module__.startswith(("tiktoken", "sentencepiece")):
            return _OBJECTS[cls.__name__]
    return make_driver


def _open_path(source: str | os.PathLike[str], options: LoadOptions) -> Driver:
    """Opens a file, a folder or a hub name."""
    name = os.fspath(source)
    is_local = not is_hub_name(source)
    path = as_local_path(source) / (options.subfolder or "")
    if not name or (is_local and not os.path.exists(path)):
        raise InputError(f"There is no file or folder at {quote(str(path.absolute()))}.")
    file = None
    if is_local:
        file = path if path.is_file() else find_lone_vocabulary(path)
    if file and _is_rank_file(file):
        return open_rank_file(file.absolute(), options.pattern)
    if options.pattern is not None:
        raise InputError(_ONLY_FOR_RANKS)
    if not is_local:
        return open_folder(name, fetch_folder(name, options), options)
    if options.revision is not None:
        raise InputError(f"revision= is for a hub name, and {quote(name)} is on this machine.")
    path = path.absolute()
    if file:
        return _open_file(file.absolute())
    if config := find_lone_config(path):
        driver = _open_file(config)
        driver.folder_without_vocabulary = path
        return driver
    return open_folder(str(path), path, LoadOptions(options.trust_remote_code))


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_START_BYTES)


def _is_rank_file(path: Path) -> bool:
    """Tells by its first line or its suffix whether a file holds tiktoken's ranks."""
    lines = _start_of(path).decode("utf-8-sig", errors="replace").strip().splitlines()
    if lines and RANK_LINE.fullmatch(lines[0]):
        return True
    return path.suffix == ".tiktoken"


def _open_file(path: Path) -> Driver:
    """Opens one file, by its first bytes, its name or its JSON."""
    check_not_lfs_pointer(path)
    start = _start_of(path)
    if start.startswith(MAGIC):
        return open_gguf(path)
    if path.suffix.lower() == ".gguf":
        raise InputError(f"{path.name} is not a GGUF file: it starts with {quote(start[:8])}.")
    if {".model", ".spm"}.intersection(path.suffixes) and path.suffix != ".json":
        return open_sentencepiece_file(path)
    if "config" in path.name or "_map" in path.name:
        content = read_json(path)
    elif path.suffix.lower() == ".json":
        content = read_whole(path)
    else:
        content = None
    for known in _FORMATS:
        if known.recognises(content):
            return known.open(path, content)
    names = ", ".join(known.names for known in _FORMATS)
    raise InputError(f"{path.name} is not a {names}, nor a GGUF, SentencePiece or tiktoken file.")
