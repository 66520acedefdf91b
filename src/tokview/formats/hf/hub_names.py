"""Tells a hub name from a path, without asking the hub."""

import difflib
import os
import re
from pathlib import Path

from huggingface_hub import try_to_load_from_cache

from tokview.core.file_names import CONFIG_FILE, MODEL_CONFIG, TOKENIZER_FILE

_REPOSITORY = re.compile(r"(?:\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)
_STANDARD_FILE = re.compile(
    r"(?:tokeni[sz]er(?:_config)?|special_tokens_map|added_tokens|config|vocab|merges|spiece"
    r"|tekken)\..*|.*\.model\.v\d\w*"
)
_SHORT_SUFFIXES = ("txt", "spm", "bin", "pt", "pth", "bpe", "zip", "gz")
#: Long enough to be known with a letter missing, added or swapped.
_LONG_SUFFIXES = ("json", "gguf", "model", "tiktoken", "safetensors", "jinja")
_LEAST_LIKENESS = 0.75


def local_path(source: str | os.PathLike[str]) -> Path:
    """Expands `~`. `Path.expanduser` would raise for a user who does not exist."""
    return Path(os.path.expanduser(source))


def is_hub_name(source: str | os.PathLike[str]) -> bool:
    """False for whatever is on this machine, and for what reads as the path of a file."""
    if not isinstance(source, str) or os.path.lexists(source) or not _REPOSITORY.fullmatch(source):
        return False
    # A few repositories are named like files. The cache knows those that have been loaded.
    return not _reads_as_file(source) or _is_cached(source)


def _reads_as_file(source: str) -> bool:
    """A dot alone proves nothing: Qwen/Qwen2.5-0.5B and openai/whisper-tiny.en are hub names."""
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
