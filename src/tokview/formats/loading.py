"""Loads a hub name or a folder whole, whichever release of transformers wrote it."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokview.backends.compat.attributes import stored_templates, write_extras
from tokview.backends.compat.versions import READS_TEMPLATE_FOLDER, V5
from tokview.core.errors import InputError
from tokview.core.file_names import CONFIG_FILE, TOKENIZER_FILE, template_files
from tokview.core.files import json_object
from tokview.core.post_processor import layout_of
from tokview.core.state import STANDARD_ROLES
from tokview.formats.config_file import config_tokens
from tokview.formats.tokenizer_file import file_pipeline

_MODEL_CONFIG = "config.json"


@dataclass(frozen=True, repr=False)
class LoadOptions:
    """As `from_pretrained` takes them. It has no repr, since it may hold an access token."""

    trust_remote_code: bool = False
    revision: str | None = None
    subfolder: str | None = None
    token: str | bool | None = None

    def check_fits(self, source: Any) -> None:
        for name, value in self.for_the_hub.items():
            if not isinstance(value, str | bool if name == "token" else str):
                raise InputError(f"{name} must be a str, not {type(value).__name__}.")
            if not isinstance(source, str | os.PathLike):
                raise InputError(
                    f"{name}= is for loading by name, and this {type(source).__name__} is "
                    "loaded already."
                )

    @property
    def for_the_hub(self) -> dict[str, Any]:
        given = {"revision": self.revision, "subfolder": self.subfolder, "token": self.token}
        return {name: value for name, value in given.items() if value is not None}


def fetch_folder(name: str, options: LoadOptions) -> Path | None:
    """The cache's folder for a hub name, with the files that `load` reads by itself."""
    from transformers.utils import cached_file

    def fetch(file: str) -> Any:
        return cached_file(
            name, file, _raise_exceptions_for_missing_entries=False, **options.for_the_hub
        )

    found = [path for path in map(fetch, (CONFIG_FILE, TOKENIZER_FILE, _MODEL_CONFIG)) if path]
    if found and not READS_TEMPLATE_FOLDER:
        from huggingface_hub import snapshot_download

        with suppress(OSError):  # Offline, the cache has what it has.
            snapshot_download(
                name, revision=options.revision, token=options.token, allow_patterns="*.jinja"
            )
    return Path(found[0]).parent if found else None


def load(name: str, folder: Path | None, options: LoadOptions, loader: Any = None) -> Any:
    from transformers import AutoTokenizer, PretrainedConfig, PreTrainedTokenizerFast

    config = json_object(folder / CONFIG_FILE) if folder else {}
    overrides = _overrides(folder, config) if folder else {}
    if not V5 and "backend" in config and _names_unknown_class(config):
        loader = PreTrainedTokenizerFast
    if options.token and folder and not loader and not (folder / _MODEL_CONFIG).exists():
        overrides["config"] = PretrainedConfig()  # 5.10 would ask for it again, without the token.
    tok = (loader or AutoTokenizer).from_pretrained(
        name, trust_remote_code=options.trust_remote_code, **options.for_the_hub, **overrides
    )
    if tok is False and loader is None:  # v4's class failed, as it does on an empty unk_token.
        return load(name, folder, options, PreTrainedTokenizerFast)
    if V5 and (extras := listed_beside_roles(config)):
        vocabulary = tok.added_tokens_encoder
        listed = dict.fromkeys([*extras, *tok.extra_special_tokens])
        write_extras(tok, tuple(text for text in listed if text in vocabulary))
    return tok


def listed_beside_roles(config: dict[str, Any]) -> list[str]:
    """5.1 to 5.17 overlook these, and any v5 does when it converts a slow tokenizer's files."""
    if not isinstance(config.get("extra_special_tokens"), dict):
        return []
    return [token.text for token in config_tokens(CONFIG_FILE, config).extras]


def _names_unknown_class(config: dict[str, Any]) -> bool:
    from transformers.models.auto.tokenization_auto import tokenizer_class_from_name

    known = tokenizer_class_from_name(config.get("tokenizer_class", ""))
    return not known and "auto_map" not in config


def _overrides(folder: Path, config: dict[str, Any]) -> dict[str, Any]:
    """For what the installed release would misread or overlook."""
    overrides: dict[str, Any] = {}
    if not READS_TEMPLATE_FOLDER and (templates := template_files(folder)):
        overrides["chat_template"] = stored_templates(templates)
    if V5 or not config:
        return overrides
    tokens = config_tokens(CONFIG_FILE, config)
    roles = {role: token.text for role, token in tokens.roles.items() if role not in STANDARD_ROLES}
    is_from_v5 = "backend" in config or isinstance(config.get("extra_special_tokens"), list)
    if is_from_v5:
        overrides["extra_special_tokens"] = roles
        overrides["additional_special_tokens"] = [token.text for token in tokens.extras]
    rebuilds = config.get("tokenizer_class", "").startswith(("Llama", "Gemma", "T5"))
    if is_from_v5 and rebuilds and (folder / TOKENIZER_FILE).is_file():
        layout = layout_of(file_pipeline(folder / TOKENIZER_FILE).post_processor)
        overrides["add_prefix_space"] = None
        overrides["add_bos_token"] = bool(layout.prefix)
        overrides["add_eos_token"] = bool(layout.suffix)
    return overrides
