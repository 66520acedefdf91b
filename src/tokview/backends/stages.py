"""Turns a Pipeline into the library's stages, and back."""

import json
from functools import lru_cache
from typing import Any

from tokenizers import Tokenizer

from tokview.backends.library_errors import failing_as
from tokview.core.errors import EditError, InputError
from tokview.core.pipeline import STAGES, Pipeline

EMPTY_MODEL = '{"type":"WordLevel","vocab":{},"unk_token":""}'


def read_backend_pipeline(backend: Any) -> Pipeline:
    """Reads the stages of a backend as JSON."""
    stages = {}
    custom = []
    for name in STAGES:
        stage = getattr(backend, name)
        if stage is None:
            continue
        try:
            stages[name] = stage.__getstate__().decode()
        except Exception:  # A stage that is written in Python has no JSON.
            custom.append(name)
    return Pipeline(**stages, custom=tuple(custom))


def make_backend(pipeline: Pipeline, model: Any = None) -> Any:
    """Builds a backend with these stages. It shares the model, so it costs a millisecond."""
    stages = "".join(f'"{name}":{getattr(pipeline, name) or "null"},' for name in STAGES)
    backend = Tokenizer.from_str(f'{{{stages}"model":{EMPTY_MODEL}}}')
    if model is not None:
        backend.model = model
    return backend


@lru_cache(maxsize=4)
def _normalizer(stage: str) -> Any:
    return make_backend(Pipeline(normalizer=stage)).normalizer


def normalize_texts(pipeline: Pipeline | None, texts: list[str]) -> list[str]:
    """Passes texts through the pipeline's normalizer, if it has one."""
    if pipeline is None or pipeline.normalizer is None:
        return texts
    normalize = _normalizer(pipeline.normalizer).normalize_str
    with failing_as(InputError, "The tokenizer's normalizer failed"):
        return list(map(normalize, texts))


def split_model_words(backend: Any, text: str) -> list[str]:
    """Gives the words that the normalizer and the pre-tokenizer hand to the model."""
    # A truth test would raise: on tokenizers 0.20 a sequence of normalizers has no length.
    normalizer = backend.normalizer
    if normalizer is not None:
        text = normalizer.normalize_str(text)
    splitter = backend.pre_tokenizer
    if splitter is None:
        return [text] if text else []
    return [word for word, _ in splitter.pre_tokenize_str(text) if word]


def parse_model_json(model: dict[str, Any]) -> Any:
    """Builds the library's model from the "model" part of a tokenizer.json."""
    content = json.dumps({"model": model})
    with failing_as(EditError, "The tokenizers library could not build this vocabulary"):
        return Tokenizer.from_str(content).model
