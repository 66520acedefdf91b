"""The standard files of a tokenizer's folder, and of the model that may share it."""

import os
from collections.abc import Container, Sequence
from itertools import count
from pathlib import Path

TOKENIZER_FILE = "tokenizer.json"
CONFIG_FILE = "tokenizer_config.json"
SPECIAL_TOKENS_FILE = "special_tokens_map.json"
ADDED_TOKENS_FILE = "added_tokens.json"
VOCAB_FILE, MERGES_FILE = "vocab.json", "merges.txt"
TEMPLATE_FILE = "chat_template.jinja"
TEMPLATE_FOLDER = "additional_chat_templates"
SET_ASIDE_SUFFIX = ".bak"
MODEL_CONFIG = "config.json"
GENERATION_CONFIG = "generation_config.json"
ADAPTER_CONFIG = "adapter_config.json"
MODEL_CONFIGS = (MODEL_CONFIG, GENERATION_CONFIG, ADAPTER_CONFIG)
PROCESSOR_CONFIG = "processor_config.json"
PROCESSOR_TEMPLATE = "chat_template.json"
PROCESSOR_FILES = (PROCESSOR_CONFIG, "preprocessor_config.json", "video_preprocessor_config.json")
MODULES_FILE = "modules.json"


def template_path(name: str) -> str:
    return TEMPLATE_FILE if name == "default" else f"{TEMPLATE_FOLDER}/{name}.jinja"


def template_paths(folder: Path) -> dict[str, Path]:
    named = sorted((folder / TEMPLATE_FOLDER).glob("*.jinja"))
    paths = {"default": folder / TEMPLATE_FILE} | {path.stem: path for path in named}
    return {name: path for name, path in paths.items() if path.is_file()}


def template_files(folder: Path) -> dict[str, str]:
    """The templates in a folder's .jinja files, by name."""
    paths = template_paths(folder).items()
    return {name: path.read_text(encoding="utf-8") for name, path in paths}


def has_processor(folder: Path) -> bool:
    return any((folder / name).is_file() for name in PROCESSOR_FILES)


def names_aside(folder: Path, names: Sequence[str], taken: Container[str] = ()) -> dict[str, str]:
    """A free name for each file that no loader reads. All get one number, as they go together."""

    def name_aside(name: str, number: int) -> str:
        # The old name is cut in two, because loaders search for "tokenizer.model" in file names.
        stem, suffix = os.path.splitext(name)
        return f"{stem}.tokview-{number}{suffix}{SET_ASIDE_SUFFIX}"

    def is_free(number: int) -> bool:
        wanted = [name_aside(name, number) for name in names]
        return not any(name in taken or os.path.lexists(folder / name) for name in wanted)

    number = next(filter(is_free, count(1)))
    return {name: name_aside(name, number) for name in names}
