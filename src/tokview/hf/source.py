"""The standard files of a tokenizer's folder."""

import json
import re
from itertools import pairwise
from pathlib import Path
from typing import Any

from huggingface_hub import constants

from tokview.hf.pipeline import STAGES, Pipeline

TOKENIZER_FILE = "tokenizer.json"
CONFIG_FILE = "tokenizer_config.json"
SPECIAL_TOKENS_FILE = "special_tokens_map.json"
ADDED_TOKENS_FILE = "added_tokens.json"
TEMPLATE_FILE = "chat_template.jinja"
TEMPLATE_FOLDER = "additional_chat_templates"
SET_ASIDE_SUFFIX = ".bak"
_PROCESSOR_FILES = ("processor_config.json", "preprocessor_config.json")
_KEY = re.compile(r'\s*[{,]\s*"(\w+)"\s*:\s*')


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


def is_hub_cache(folder: Path) -> bool:
    return folder.is_relative_to(Path(constants.HF_HUB_CACHE).resolve()) or any(
        re.match(r"(models|datasets|spaces)--", repo) and inner in ("snapshots", "blobs")
        for repo, inner in pairwise(folder.parts)
    )


def read_head(path: Path) -> dict[str, Any]:
    """A tokenizer.json without its model, which is nearly all of the file and comes last."""
    decoder = json.JSONDecoder()
    head: dict[str, Any] = {}
    with path.open(encoding="utf-8-sig") as file:
        text, at = file.read(1 << 16), 0
        while True:
            key = _KEY.match(text, at)
            if key and key[1] == "model" and all(stage in head for stage in STAGES):
                return head
            try:
                if not key:
                    raise ValueError
                value, end = decoder.raw_decode(text, key.end())
                head[key[1]], at = value, end
            except ValueError:
                if not (more := file.read(3 * len(text))):
                    head.pop("model", None)
                    return head
                text += more


def file_pipeline(path: Path) -> Pipeline:
    head = read_head(path)
    stages = {name: json.dumps(head[name]) for name in STAGES if head.get(name)}
    # Through the library, which fills in the defaults that an old file leaves out.
    return Pipeline.of(Pipeline(**stages, custom=()).around())
