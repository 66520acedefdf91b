"""A model's configs and tensor shapes from the hub. No weights are downloaded."""

from contextlib import suppress
from pathlib import Path

from huggingface_hub import get_safetensors_metadata, try_to_load_from_cache

from tokview.backends.library_errors import failing_as
from tokview.core.errors import InputError
from tokview.core.file_names import (
    ADAPTER_CONFIG,
    GENERATION_CONFIG,
    MODEL_CONFIG,
    MODULES_FILE,
    PROCESSOR_CONFIG,
)
from tokview.core.phrases import quote
from tokview.formats.hf.loading import LoadOptions
from tokview.formats.hf.weights_files import Header, NoHeadersError


def fetch_file(name: str, file: str, options: LoadOptions) -> Path | None:
    """Brings it into the cache. None if the repository has no such file."""
    from transformers.utils import cached_file

    with failing_as(InputError, f"Could not read the model {quote(name)}"):
        path = cached_file(
            name, file, _raise_exceptions_for_missing_entries=False, **options.for_the_hub
        )
    return Path(path) if path else None


def fetch_configs(name: str, options: LoadOptions) -> Path:
    """The cache's folder that then holds them."""
    found = fetch_file(name, MODEL_CONFIG, options) or fetch_file(name, ADAPTER_CONFIG, options)
    if found is None:
        raise InputError(f"{quote(name)} has no {MODEL_CONFIG} or {ADAPTER_CONFIG}.")
    for file in (GENERATION_CONFIG, PROCESSOR_CONFIG, MODULES_FILE):
        with suppress(InputError):  # Offline, the cache has what it has.
            fetch_file(name, file, options)
    return found.parent


def cached_folder(name: str, revision: str | None) -> Path | None:
    """Where the cache has a model of this name. It asks no server."""
    with suppress(ValueError):  # It is no name of a repository.
        if isinstance(found := try_to_load_from_cache(name, MODEL_CONFIG, revision=revision), str):
            return Path(found).parent
    return None


def fetch_headers(name: str, options: LoadOptions) -> dict[str, Header]:
    with failing_as(NoHeadersError, f"The hub gave no tensor shapes for {quote(name)}"):
        found = get_safetensors_metadata(name, revision=options.revision, token=options.token)
    return {
        tensor: Header(tuple(info.shape), info.dtype, file)
        for file, metadata in found.files_metadata.items()
        for tensor, info in metadata.tensors.items()
    }
