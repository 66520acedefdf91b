"""What the installed release would misread or overlook in a folder that another one wrote."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tokview.backends.compat.attributes import as_stored_templates, write_extras
from tokview.backends.compat.classes import rebuilds_affixes_on_v4
from tokview.backends.compat.config_dialects import read_config_tokens
from tokview.backends.compat.versions import READS_TEMPLATE_FOLDER, V5
from tokview.core.file_names import CONFIG_FILE, TOKENIZER_FILE, read_template_files
from tokview.core.pipeline import Pipeline
from tokview.core.post_processor import read_affixes
from tokview.core.state import STANDARD_ROLES


def read_listed_beside_roles(config: dict[str, Any]) -> list[str]:
    """Gives the listed special tokens of a config that also has a table of custom roles.

    5.1 to 5.17 overlook these, and any v5 does when it converts a slow tokenizer's files.
    """
    if not isinstance(config.get("extra_special_tokens"), dict):
        return []
    return [token.text for token in read_config_tokens(CONFIG_FILE, config).extras]


def names_a_class_of_v5(config: dict[str, Any]) -> bool:
    """Tells whether a config names a class that the installed v4 does not know.

    The generic class then has to stand in.
    """
    from transformers.models.auto.tokenization_auto import tokenizer_class_from_name

    if V5 or "backend" not in config or "auto_map" in config:
        return False
    return not tokenizer_class_from_name(str(config.get("tokenizer_class", "")))


def restore_listed(tok: Any, config: dict[str, Any]) -> None:
    """Puts back the listed special tokens that v5 has overlooked while loading."""
    extras = read_listed_beside_roles(config) if V5 else []
    if extras:
        vocabulary = tok.added_tokens_encoder
        listed = dict.fromkeys([*extras, *tok.extra_special_tokens])
        write_extras(tok, tuple(text for text in listed if text in vocabulary))


def find_load_overrides(
    folder: Path, config: dict[str, Any], read_pipeline: Callable[[Path], Pipeline]
) -> dict[str, Any]:
    """Gives the keywords with which the installed `from_pretrained` reads a folder whole."""
    overrides: dict[str, Any] = {}
    templates = {} if READS_TEMPLATE_FOLDER else read_template_files(folder)
    if templates:
        overrides["chat_template"] = as_stored_templates(templates)
    if V5 or not config:
        return overrides
    tokens = read_config_tokens(CONFIG_FILE, config)
    roles = {role: token.text for role, token in tokens.roles.items() if role not in STANDARD_ROLES}
    is_from_v5 = "backend" in config or isinstance(config.get("extra_special_tokens"), list)
    if is_from_v5:
        overrides["extra_special_tokens"] = roles
        overrides["additional_special_tokens"] = [token.text for token in tokens.extras]
    rebuilds = rebuilds_affixes_on_v4(str(config.get("tokenizer_class")))
    if is_from_v5 and rebuilds and (folder / TOKENIZER_FILE).is_file():
        affixes = read_affixes(read_pipeline(folder / TOKENIZER_FILE).post_processor)
        overrides["add_prefix_space"] = None
        overrides["add_bos_token"] = bool(affixes.prefix)
        overrides["add_eos_token"] = bool(affixes.suffix)
    return overrides
