"""The files that a tokenizer was loaded from. Nothing here touches the network."""

import json
import re
from itertools import pairwise
from pathlib import Path
from typing import Any

from huggingface_hub import constants, try_to_load_from_cache

from tokview.hf.pipeline import STAGES, Pipeline
from tokview.hf.snapshot import Snapshot

TOKENIZER_FILE = "tokenizer.json"
CONFIG_FILE = "tokenizer_config.json"
SPECIAL_TOKENS_FILE = "special_tokens_map.json"
ADDED_TOKENS_FILE = "added_tokens.json"
TEMPLATE_FILE = "chat_template.jinja"
TEMPLATE_FOLDER = "additional_chat_templates"
_KEY = re.compile(r'\s*[{,]\s*"(\w+)"\s*:\s*')


def source_file(snapshot: Snapshot, name: str) -> Path | None:
    origin = snapshot.origin
    # The paths that transformers kept know about subfolders and revisions; the name does not.
    kept = [snapshot.attributes.get("vocab_file")]
    kept += [v for k, v in snapshot.attributes.get("init_kwargs", {}).items() if "_file" in k]
    folders = [Path(path).parent for path in kept if isinstance(path, str)]
    if origin:
        folders.append(Path(origin))
        if Path(origin).is_file() and name == TOKENIZER_FILE and snapshot.state.pipeline:
            return Path(origin)
    for folder in folders:
        if (folder / name).is_file():
            return folder / name
    if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", origin) or Path(origin).exists():
        return None
    try:
        cached = try_to_load_from_cache(origin, name)
    except ValueError:
        return None
    return Path(cached) if isinstance(cached, str) else None


def template_files(default: Path | None) -> dict[str, str]:
    """The templates in a chat_template.jinja and in the folder beside it, by name."""
    if default is None or not default.is_file():
        return {}
    named = {path.stem: path for path in sorted((default.parent / TEMPLATE_FOLDER).glob("*.jinja"))}
    return {
        n: path.read_text(encoding="utf-8") for n, path in {"default": default, **named}.items()
    }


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
