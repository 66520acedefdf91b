"""One difference between two tokenizers, and the form in which pipeline stages are compared."""

import hashlib
from typing import Any, NamedTuple

from tokview.core.choices import Area
from tokview.core.phrases import quote
from tokview.core.pipeline import Pipeline
from tokview.core.state import State


class Change(NamedTuple):
    """`subject` is a token, role, setting, stage or text; for a rename it is the id."""

    area: Area
    subject: Any
    before: Any
    after: Any

    def __str__(self) -> str:
        area, subject, before, after = self
        if area in ("added", "removed"):
            return f"{quote(subject)} {area} at id {after if area == 'added' else before}"
        if area == "renamed":
            return f"id {subject} renamed from {quote(before)} to {quote(after)}"
        if area == "moved":
            return f"{quote(subject)} moved from id {before} to {after}"
        if area == "extras":
            return f"{quote(subject)} {'now' if after else 'no longer'} in all_special_tokens"
        if area == "templates":
            verb = "set" if before is None else "cleared" if after is None else "changed"
            return f"chat template {quote(subject)} {verb}"
        if area == "flags":
            return f"{quote(subject)}: {before} → {after}"
        name = quote(subject) if area == "probes" else subject
        return f"{name}: {_shown(before)} → {_shown(after)}"


def _shown(value: Any) -> str:
    return "not set" if value is None else quote(value)


#: The library writes these fields for every ByteLevel step, but these stages ignore them.
_UNUSED = {
    "pre_tokenizer": ("trim_offsets",),
    "decoder": ("trim_offsets", "add_prefix_space", "use_regex"),
}
TEXT_STAGES = ("normalizer", "pre_tokenizer", "decoder")


def describe_stage(pipeline: Pipeline | None, stage: str) -> str | None:
    if pipeline is None:
        return None
    if stage in pipeline.custom:
        return "custom Python code"
    return " + ".join(_describe_step(step, stage) for step in pipeline.steps(stage)) or None


def _describe_step(step: dict[str, Any], stage: str) -> str:
    kind = step.pop("type")
    for unused in _UNUSED.get(stage, ()) if kind == "ByteLevel" else ():
        step.pop(unused, None)
    if table := step.get("precompiled_charsmap"):
        step["precompiled_charsmap"] = hashlib.sha256(table.encode()).hexdigest()[:12]
    options = ", ".join(f"{name}={value!r}" for name, value in sorted(step.items()))
    return f"{kind}({options})" if options else str(kind)


def describe_layout(state: State, *, pair: bool) -> str:
    """Such as '<s> $A </s>'; ':1' is a type id."""
    words = []
    for holds, type_id in state.layout.pair if pair else state.layout.single:
        name = f"${holds}" if isinstance(holds, str) else state.token(holds) or str(holds)
        words.append(f"{name}:{type_id}" if type_id else name)
    return " ".join(words)
