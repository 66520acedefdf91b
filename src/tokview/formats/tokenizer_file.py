"""Reads a tokenizer.json."""

import json
import re
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from tokview.backends.driver import Driver
from tokview.backends.drivers import wrap
from tokview.backends.library_errors import failing_as
from tokview.backends.rust_driver import RustDriver
from tokview.backends.stages import backend_with, pipeline_of
from tokview.core.errors import InputError
from tokview.core.files import decode_text, load_json
from tokview.core.limits import MAX_TOKEN_ID, check_limit
from tokview.core.pipeline import STAGES, Pipeline

_KEY = re.compile(r'\s*[{,]\s*"(\w+)"\s*:\s*')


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
    with failing_as(InputError, f"Could not load {path}"):
        head = read_head(path)
        stages = {name: json.dumps(head[name]) for name in STAGES if head.get(name)}
        # Through the library, which fills in the defaults that an old file leaves out.
        return pipeline_of(backend_with(Pipeline(**stages, custom=())))


def read_whole(path: Path) -> Any:
    """Without the size limit of a config file, which a large tokenizer.json exceeds."""
    return load_json(path.name, decode_text(path.name, path.read_bytes())[0])


def is_tokenizer_file(content: Any) -> bool:
    if not (isinstance(content, dict) and isinstance(content.get("model"), dict)):
        return False
    if isinstance(vocab := content["model"].get("vocab"), dict):
        ids = (id_ for id_ in vocab.values() if isinstance(id_, int))
        check_limit("The largest token id", max(ids, default=0), MAX_TOKEN_ID)
    return True


def open_tokenizer_file(path: Path, content: dict[str, Any]) -> Driver:
    with failing_as(InputError, f"Could not load {path}"):
        backend = Tokenizer.from_str(json.dumps(content))
    tok = wrap(backend)
    tok.name_or_path = str(path)
    return RustDriver(tok)
