"""One difference between two tokenizers, and the form in which pipeline stages are compared."""

import hashlib
from typing import Any, NamedTuple

from tokview.core.choices import Area
from tokview.core.phrases import quote
from tokview.core.pipeline import Pipeline
from tokview.core.state import State

#: The library writes these fields for every ByteLevel step, but these stages ignore them.
_UNUSED = {
    "pre_tokenizer": ("trim_offsets",),
    "decoder": ("trim_offsets", "add_prefix_space", "use_regex"),
}
TEXT_STAGES = ("normalizer", "pre_tokenizer", "decoder")


class Change(NamedTuple):
    """One difference. `subject` is a token, role, setting, stage or text; for a rename, the id."""

    area: Area
    subject: Any
    before: Any
    after: Any

    @property
    def latest_subject(self) -> Any:
        """The subject, but for a rename the token's new name in place of its id."""
        return self.after if self.area == "renamed" else self.subject

    def __str__(self) -> str:
        area, subject, before, after = self
        if area == "added":
            return f"{quote(subject)} added at id {after}"
        if area == "removed":
            return f"{quote(subject)} removed at id {before}"
        if area == "renamed":
            return f"id {subject} renamed from {quote(before)} to {quote(after)}"
        if area == "moved":
            return f"{quote(subject)} moved from id {before} to {after}"
        if area == "extras":
            return f"{quote(subject)} {'now' if after else 'no longer'} in all_special_tokens"
        if area == "templates":
            if before is None:
                verb = "set"
            elif after is None:
                verb = "cleared"
            else:
                verb = "changed"
            return f"chat template {quote(subject)} {verb}"
        if area == "flags":
            return f"{quote(subject)}: {before} → {after}"
        if subject in ("model merges", "model scores") and area == "pipeline":
            return f"{subject}: {before or 'none'} → {after or 'none'}"
        name = quote(subject) if area == "probes" else subject
        return f"{name}: {_show_value(before)} → {_show_value(after)}"


def _show_value(value: Any) -> str:
    return "not set" if value is None else quote(value)


def describe_stage(pipeline: Pipeline | None, stage: str) -> str | None:
    """Writes a stage as text, which is the same for stages that do the same. None if empty."""
    if pipeline is None:
        return None
    if stage in pipeline.custom:
        return "custom Python code"
    return " + ".join(_describe_step(step, stage) for step in pipeline.steps(stage)) or None


def _describe_step(step: dict[str, Any], stage: str) -> str:
    kind = step.pop("type")
    if kind == "ByteLevel":
        for unused in _UNUSED.get(stage, ()):
            step.pop(unused, None)
    if table := step.get("precompiled_charsmap"):
        step["precompiled_charsmap"] = hashlib.sha256(table.encode()).hexdigest()[:12]
    options = ", ".join(f"{name}={value!r}" for name, value in sorted(step.items()))
    return f"{kind}({options})" if options else str(kind)


def describe_affixes(state: State, *, pair: bool) -> str:
    """Writes what is put around a text or a pair, such as '<s> $A </s>'. ':1' is a type id."""
    words = []
    slots = state.affixes.pair if pair else state.affixes.single
    for holds, type_id in slots:
        name = f"${holds}" if isinstance(holds, str) else state.token(holds) or str(holds)
        words.append(f"{name}:{type_id}" if type_id else name)
    return " ".join(words)
