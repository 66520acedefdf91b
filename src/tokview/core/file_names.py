"""The standard files of a tokenizer's folder, and of the model that may share it."""

import os
from collections.abc import Container, Iterable, Mapping, Sequence
from pathlib import Path

TOKENIZER_FILE = "tokenizer.json"
CONFIG_FILE = "tokenizer_config.json"
SPECIAL_TOKENS_FILE = "special_tokens_map.json"
ADDED_TOKENS_FILE = "added_tokens.json"
VOCAB_FILE = "vocab.json"
MERGES_FILE = "merges.txt"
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


def name_template_file(name: str) -> str:
    """Gives the path of a named template's file, relative to the tokenizer's folder."""
    return TEMPLATE_FILE if name == "default" else f"{TEMPLATE_FOLDER}/{name}.jinja"


def find_template_files(folder: Path) -> dict[str, Path]:
    """Finds a folder's .jinja files, by the name of their template."""
    named = sorted((folder / TEMPLATE_FOLDER).glob("*.jinja"))
    paths = {"default": folder / TEMPLATE_FILE} | {path.stem: path for path in named}
    return {name: path for name, path in paths.items() if path.is_file()}


def read_template_files(folder: Path) -> dict[str, str]:
    """Reads the templates in a folder's .jinja files, by name."""
    paths = find_template_files(folder).items()
    return {name: path.read_text(encoding="utf-8") for name, path in paths}


def write_template_files(folder: Path, templates: Mapping[str, str]) -> None:
    """Writes each template to its .jinja file, with its line breaks as they are."""
    for name, text in templates.items():
        path = folder / name_template_file(name)
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="")


def has_processor(folder: Path) -> bool:
    """Tells whether a folder holds the config of a processor."""
    return any((folder / name).is_file() for name in PROCESSOR_FILES)


def find_matching(folder: Path, patterns: Iterable[str]) -> list[Path]:
    """Lists what matches each glob pattern in a folder, in the order of the patterns."""
    found: list[Path] = []
    for pattern in patterns:
        found += folder.glob(pattern)
    return found


def choose_backup_names(
    folder: Path, names: Sequence[str], taken: Container[str] = ()
) -> dict[str, str]:
    """Chooses a free name, which no loader reads, for each file that is to be set aside.

    All get the same number, because they belong together.
    """

    def name_aside(name: str, number: int) -> str:
        # The old name is cut in two, because loaders search for "tokenizer.model" in file names.
        stem, suffix = os.path.splitext(name)
        return f"{stem}.tokview-{number}{suffix}{SET_ASIDE_SUFFIX}"

    def is_free(number: int) -> bool:
        wanted = [name_aside(name, number) for name in names]
        return not any(name in taken or os.path.lexists(folder / name) for name in wanted)

    number = 1
    while not is_free(number):
        number += 1
    return {name: name_aside(name, number) for name in names}
