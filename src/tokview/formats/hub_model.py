"""A model's configs and tensor shapes from the hub. No weights are downloaded."""

from contextlib import suppress
from pathlib import Path

from huggingface_hub import get_safetensors_metadata

from tokview.backends.library_errors import failing_as
from tokview.core.errors import InputError
from tokview.core.file_names import (
    ADAPTER_CONFIG,
    GENERATION_CONFIG,
    MODEL_CONFIG,
    PROCESSOR_CONFIG,
)
from tokview.core.phrases import quote
from tokview.formats.loading import LoadOptions
from tokview.formats.weights_files import Header, NoHeadersError


def fetch_configs(name: str, options: LoadOptions) -> Path:
    """The cache's folder that then holds them."""
    from transformers.utils import cached_file

    def fetch(file: str) -> str | None:
        with failing_as(InputError, f"Could not read the model {quote(name)}"):
            path: str | None = cached_file(
                name, file, _raise_exceptions_for_missing_entries=False, **options.for_the_hub
            )
        return path

    found = fetch(MODEL_CONFIG) or fetch(ADAPTER_CONFIG)
    if found is None:
        raise InputError(f"{quote(name)} has no {MODEL_CONFIG} or {ADAPTER_CONFIG}.")
    for file in (GENERATION_CONFIG, PROCESSOR_CONFIG):
        with suppress(InputError):  # Offline, the cache has what it has.
            fetch(file)
    return Path(found).parent


def fetch_headers(name: str, options: LoadOptions) -> dict[str, Header]:
    with failing_as(NoHeadersError, f"The hub gave no tensor shapes for {quote(name)}"):
        found = get_safetensors_metadata(name, revision=options.revision, token=options.token)
    return {
        tensor: Header(tuple(info.shape), info.dtype, file)
        for file, metadata in found.files_metadata.items()
        for tensor, info in metadata.tensors.items()
    }
