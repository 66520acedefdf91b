"""The stages around a Rust-backed tokenizer's model, held as JSON so that they cannot change."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

STAGES = ("normalizer", "pre_tokenizer", "post_processor", "decoder")
#: The key under which each stage's sequence holds its steps.
SEQUENCE_KEYS = {
    "normalizer": "normalizers",
    "pre_tokenizer": "pretokenizers",
    "post_processor": "processors",
    "decoder": "decoders",
}


@dataclass(frozen=True)
class Pipeline:
    """The JSON of each stage, or None for a stage that the tokenizer lacks."""

    normalizer: str | None = None
    pre_tokenizer: str | None = None
    post_processor: str | None = None
    decoder: str | None = None
    #: Stages written in Python. They have no JSON, so they are shared and cannot be saved.
    custom: tuple[str, ...] = ()

    def stages(self, names: tuple[str, ...]) -> list[str | None]:
        """Gives the JSON of the named stages."""
        return [getattr(self, name) for name in names]

    def steps(self, stage: str) -> list[dict[str, Any]]:
        """Lists the steps of the named stage."""
        return parse_steps(getattr(self, stage))

    def step(self, stage: str, kind: str) -> dict[str, Any] | None:
        """Finds a stage's first step of one type, such as "ByteLevel"."""
        return next((step for step in self.steps(stage) if step["type"] == kind), None)


def parse_steps(stage: str | None) -> list[dict[str, Any]]:
    """Parses a stage's JSON into its steps, in order and with sequences flattened."""
    return list(_flatten(json.loads(stage))) if stage else []


def _flatten(step: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if step.get("type") != "Sequence":
        yield step
        return
    for key in SEQUENCE_KEYS.values():
        for child in step.get(key, ()):
            yield from _flatten(child)
