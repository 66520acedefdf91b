"""A processor that was not opened reads its chat template from the tokenizer's folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tokview.core.file_names import (
    PROCESSOR_TEMPLATE,
    TEMPLATE_FILE,
    has_processor,
    template_files,
)
from tokview.core.files import json_object
from tokview.core.state import State


def shared_template_notes(
    folder: Path, stage: Path, state: State, neighbours: Sequence[Path]
) -> Iterator[str]:
    own = [path for path in neighbours if path.name == PROCESSOR_TEMPLATE]
    template = json_object(own[0]).get("chat_template") if own else None
    if template and template != state.templates.get("default"):
        yield (f"{PROCESSOR_TEMPLATE}, which a processor reads, keeps a template of its own.")
    present, staged = template_files(folder), template_files(stage)
    if has_processor(folder) and present and present != staged:
        verb = "changed" if staged else "removed"
        yield f"The processor in this folder also reads {TEMPLATE_FILE}, which was {verb}."
