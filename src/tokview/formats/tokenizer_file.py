"""Reads a tokenizer.json."""

import json
import re
from pathlib import Path
from typing import Any

from tokview.backends.stages import backend_with, pipeline_of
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
    head = read_head(path)
    stages = {name: json.dumps(head[name]) for name in STAGES if head.get(name)}
    # Through the library, which fills in the defaults that an old file leaves out.
    return pipeline_of(backend_with(Pipeline(**stages, custom=())))
