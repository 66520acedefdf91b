"""A processor reads its chat template from the same file as the tokenizer."""

from collections.abc import Mapping
from pathlib import Path

from tokview.core.errors import SaveError
from tokview.core.file_names import TEMPLATE_FILE, has_processor, template_files


def shared_template_notes(folder: Path, stage: Path, theirs: Mapping[str, str]) -> list[str]:
    """Refuses if the processor is known, and the save would replace its template with another."""
    if not has_processor(folder):
        return []
    present, staged = template_files(folder), template_files(stage)
    if not present or present == staged:
        return []
    if not theirs:
        verb = "changed" if staged else "removed"
        return [f"The processor in this folder also reads {TEMPLATE_FILE}, which was {verb}."]
    if staged != theirs:
        raise SaveError(
            f"Nothing was saved, because the processor's chat template is not the tokenizer's, and "
            f"in {folder} both are read from {TEMPLATE_FILE}. Give the tokenizer the "
            "processor's template first, or save into another folder."
        )
    return []
