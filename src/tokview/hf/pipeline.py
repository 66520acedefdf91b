"""The stages around a Rust-backed tokenizer's model, held as JSON so that they cannot change."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from tokenizers import Tokenizer

STAGES = ("normalizer", "pre_tokenizer", "post_processor", "decoder")
_EMPTY_MODEL = '{"type":"WordLevel","vocab":{},"unk_token":""}'
_CHILDREN = ("normalizers", "pretokenizers", "processors", "decoders")


@dataclass(frozen=True)
class Pipeline:
    normalizer: str | None = None
    pre_tokenizer: str | None = None
    post_processor: str | None = None
    decoder: str | None = None
    #: Stages written in Python. They have no JSON, so they are shared and cannot be saved.
    custom: tuple[str, ...] = ()

    @classmethod
    def of(cls, backend: Any) -> "Pipeline":
        stages, custom = {}, []
        for name in STAGES:
            if (stage := getattr(backend, name)) is not None:
                try:
                    stages[name] = stage.__getstate__().decode()
                except Exception:
                    custom.append(name)
        return cls(**stages, custom=tuple(custom))

    def around(self, model: Any = None) -> Any:
        """A new backend with these stages. It shares the model, so it costs a millisecond."""
        stages = "".join(f'"{name}":{getattr(self, name) or "null"},' for name in STAGES)
        backend = Tokenizer.from_str(f'{{{stages}"model":{_EMPTY_MODEL}}}')
        if model is not None:
            backend.model = model
        return backend

    def steps(self, stage: str) -> list[dict[str, Any]]:
        return steps_of(getattr(self, stage))

    def step(self, stage: str, kind: str) -> dict[str, Any] | None:
        return next((step for step in self.steps(stage) if step["type"] == kind), None)


def steps_of(stage: str | None) -> list[dict[str, Any]]:
    """A stage's steps in order, with sequences flattened."""
    return list(_flatten(json.loads(stage))) if stage else []


def _flatten(step: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if step.get("type") != "Sequence":
        yield step
        return
    for key in _CHILDREN:
        for child in step.get(key, ()):
            yield from _flatten(child)


@lru_cache(maxsize=4)
def _normalizer(stage: str) -> Any:
    return Pipeline(normalizer=stage).around().normalizer


def normalized(pipeline: Pipeline | None, texts: list[str]) -> list[str]:
    if pipeline is None or pipeline.normalizer is None:
        return texts
    return list(map(_normalizer(pipeline.normalizer).normalize_str, texts))


def model_from_json(model: dict[str, Any]) -> Any:
    return Tokenizer.from_str(json.dumps({"model": model})).model
