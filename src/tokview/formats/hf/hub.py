"""Tells a hub name from a path, and fetches a hub model's configs and tensor shapes."""

import difflib
import os
import re
from contextlib import suppress
from pathlib import Path

from huggingface_hub import get_safetensors_metadata, try_to_load_from_cache

from tokview.backends.library_errors import failing_as
from tokview.core.errors import InputError
from tokview.core.file_names import (
    ADAPTER_CONFIG,
    CONFIG_FILE,
    GENERATION_CONFIG,
    MODEL_CONFIG,
    MODULES_FILE,
    PROCESSOR_CONFIG,
    TOKENIZER_FILE,
)
from tokview.core.phrases import quote
from tokview.formats.hf.loading import LoadOptions, fetch_into_cache
from tokview.formats.hf.weights_files import NoHeadersError, TensorHeader

_REPOSITORY = re.compile(r"(?:\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)
_STANDARD_FILE = re.compile(
    r"(?:tokeni[sz]er(?:_config)?|special_tokens_map|added_tokens|config|vocab|merges|spiece"
    r"|tekken)\..*|.*\.model\.v\d\w*"
)
_SHORT_SUFFIXES = ("txt", "spm", "bin", "pt", "pth", "bpe", "zip", "gz")
#: Long enough to be known with a letter missing, added or swapped.
_LONG_SUFFIXES = ("json", "gguf", "model", "tiktoken", "safetensors", "jinja")
_LEAST_LIKENESS = 0.75


def as_local_path(source: str | os.PathLike[str]) -> Path:
    """Gives a source as a path, with `~` expanded.

    `Path.expanduser` would raise for a user who does not exist.
    """
    return Path(os.path.expanduser(source))


def is_hub_name(source: str | os.PathLike[str]) -> bool:
    """Tells whether a source names a repository on the hub.

    Whatever is on this machine does not, nor does what looks like the path of a file.
    """
    if not isinstance(source, str) or os.path.lexists(source) or not _REPOSITORY.fullmatch(source):
        return False
    # A few repositories are named like files. The cache knows those that have been loaded.
    return not _looks_like_a_file(source) or _is_cached(source)


def _looks_like_a_file(source: str) -> bool:
    """Tells whether a name that does not exist was more likely meant as a file's path.

    A dot alone proves nothing: Qwen/Qwen2.5-0.5B and openai/whisper-tiny.en are hub names.
    """
    folder, name = os.path.split(source)
    suffix = os.path.splitext(name)[1].removeprefix(".").lower()
    if _STANDARD_FILE.fullmatch(name.lower()) or suffix in _SHORT_SUFFIXES:
        return True
    if not suffix.isalpha():
        return False
    if difflib.get_close_matches(suffix, _LONG_SUFFIXES, cutoff=_LEAST_LIKENESS):
        return True
    is_language_code = len(suffix) <= 2
    return os.path.isdir(folder) and not is_language_code


def _is_cached(name: str) -> bool:
    files = (CONFIG_FILE, TOKENIZER_FILE, MODEL_CONFIG)
    try:
        return any(isinstance(try_to_load_from_cache(name, file), str) for file in files)
    except ValueError:  # The hub allows no such name.
        return False


def fetch_file(name: str, file: str, options: LoadOptions) -> Path | None:
    """Brings a model's file into the cache. None if the repository has no such file."""
    return fetch_into_cache(name, file, options, f"Could not read the model {quote(name)}")


def fetch_configs(name: str, options: LoadOptions) -> Path:
    """Brings a model's configs into the cache, and gives the folder that then holds them."""
    found = fetch_file(name, MODEL_CONFIG, options) or fetch_file(name, ADAPTER_CONFIG, options)
    if found is None:
        if not _is_known_to_lack_config(name, options):
            raise InputError(
                f"Could not read the model {quote(name)}. The cache lacks its {MODEL_CONFIG}, and "
                "the hub gave none: it may be offline or out of reach."
            )
        raise InputError(f"{quote(name)} has no {MODEL_CONFIG} or {ADAPTER_CONFIG}.")
    for file in (GENERATION_CONFIG, PROCESSOR_CONFIG, MODULES_FILE):
        with suppress(InputError):  # Offline, the cache has what it has.
            fetch_file(name, file, options)
    return found.parent


def _is_known_to_lack_config(name: str, options: LoadOptions) -> bool:
    """Tells whether the hub has answered that there is no such file. The cache notes that."""
    file = Path(options.subfolder or "", MODEL_CONFIG).as_posix()
    return try_to_load_from_cache(name, file, revision=options.revision) is not None


def find_cached_folder(name: str, revision: str | None) -> Path | None:
    """Finds where the cache has a model of this name. It asks no server."""
    with suppress(ValueError):  # It is no name of a repository.
        found = try_to_load_from_cache(name, MODEL_CONFIG, revision=revision)
        if isinstance(found, str):
            return Path(found).parent
    return None


def fetch_headers(name: str, options: LoadOptions) -> dict[str, TensorHeader]:
    """Asks the hub for the shape, the dtype and the file of each of a model's tensors."""
    with failing_as(NoHeadersError, f"The hub gave no tensor shapes for {quote(name)}"):
        found = get_safetensors_metadata(name, revision=options.revision, token=options.token)
    headers = {}
    for file, metadata in found.files_metadata.items():
        for tensor, info in metadata.tensors.items():
            headers[tensor] = TensorHeader(tuple(info.shape), info.dtype, file)
    return headers
