"""The standard files of a tokenizer's folder, and of the model that may share it."""

from pathlib import Path

TOKENIZER_FILE = "tokenizer.json"
CONFIG_FILE = "tokenizer_config.json"
SPECIAL_TOKENS_FILE = "special_tokens_map.json"
ADDED_TOKENS_FILE = "added_tokens.json"
TEMPLATE_FILE = "chat_template.jinja"
TEMPLATE_FOLDER = "additional_chat_templates"
SET_ASIDE_SUFFIX = ".bak"
MODEL_CONFIG = "config.json"
GENERATION_CONFIG = "generation_config.json"
ADAPTER_CONFIG = "adapter_config.json"
PROCESSOR_CONFIG = "processor_config.json"
PROCESSOR_TEMPLATE = "chat_template.json"
_PROCESSOR_FILES = (PROCESSOR_CONFIG, "preprocessor_config.json")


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
    return any((folder / name).is_file() for name in _PROCESSOR_FILES)
