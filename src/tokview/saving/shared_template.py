"""A processor reads its chat template from the same file as the tokenizer."""

from collections.abc import Mapping
from pathlib import Path

from tokview.errors import SaveError
from tokview.hf.source import TEMPLATE_FILE, template_files

_PROCESSOR_FILES = ("processor_config.json", "preprocessor_config.json")


def shared_template_notes(folder: Path, stage: Path, theirs: Mapping[str, str]) -> list[str]:
    """Refuses if the processor is known, and the save would replace its template with another."""
    if not any((folder / name).is_file() for name in _PROCESSOR_FILES):
        return []
    present, staged = (template_files(place / TEMPLATE_FILE) for place in (folder, stage))
    if not present or present == staged:
        return []
    if not theirs:
        verb = "changed" if staged else "removed"
        return [f"The processor in this folder also reads {TEMPLATE_FILE}, which was {verb}."]
    if staged != theirs:
        raise SaveError(
            f"Nothing was saved, because the processor's chat template is not the tokenizer's, and "
            f"in {folder} both are read from {TEMPLATE_FILE}. Call "
            "configure(chat_template=processor.chat_template) first, or save into another folder."
        )
    return []
