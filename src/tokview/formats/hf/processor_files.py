"""Writes a processor's own files beside its tokenizer's, and loads it back."""

import copy
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tokview.backends.compat.attributes import as_named_templates
from tokview.backends.compat.classes import inherits_from
from tokview.backends.library_errors import failing_as, silence_library
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import SaveError
from tokview.core.file_names import (
    CONFIG_FILE,
    PROCESSOR_TEMPLATE,
    TEMPLATE_FILE,
    write_template_files,
)
from tokview.core.json_text import splice_json
from tokview.core.phrases import quote


def is_processor(holder: object) -> bool:
    """Tells whether an object is a transformers processor."""
    return inherits_from(holder, "ProcessorMixin")


def read_processor_templates(processor: Any) -> dict[str, str]:
    """Gives a processor's own chat templates, by name."""
    return as_named_templates(getattr(processor, "__dict__", {}).get("chat_template"))


def read_token_attributes(processor: Any) -> dict[str, str]:
    """Gives the attributes in which a processor spells out tokens."""
    return pick_token_texts(getattr(processor, "__dict__", {}))


def pick_token_texts(fields: Mapping[str, Any]) -> dict[str, str]:
    """Picks the fields that spell out tokens, such as image_token and full_image_sequence."""
    texts = {}
    for name, value in fields.items():
        text = getattr(value, "content", value)  # It may be an AddedToken.
        if not isinstance(text, str) or name.endswith("_class"):
            continue
        if "token" in name or "sequence" in name:
            texts[name] = text
    return texts


def write_processor(processor: Any, snapshot: Snapshot, stage: Path, destination: Path) -> None:
    """Adds a processor's files to `stage`, which holds the tokenizer's already."""
    twin = snapshot.new_twin()
    twin.save_pretrained = _write_nothing  # Or the processor would overwrite the tokenizer's files.
    alone = copy.copy(processor)
    vars(alone).update(tokenizer=twin, chat_template=None)
    with silence_library(), failing_as(SaveError, "The processor could not be saved"):
        alone.save_pretrained(str(stage))
    config = (stage / CONFIG_FILE).read_text(encoding="utf-8")
    named = splice_json(config, ["processor_class"], type(processor).__name__)
    (stage / CONFIG_FILE).write_text(named, encoding="utf-8")
    _write_templates(
        read_processor_templates(processor), snapshot.state.templates, stage, destination
    )


def _write_nothing(*_arguments: Any, **_options: Any) -> tuple[()]:
    return ()


def _write_templates(
    templates: Mapping[str, str],
    tokenizer_templates: Mapping[str, str],
    stage: Path,
    destination: Path,
) -> None:
    """Writes the processor's templates, so that it and its tokenizer each load their own.

    Both read the .jinja files. Only a processor reads the JSON one, and it prefers that.
    """
    if set(templates) - {"default"}:
        if templates != tokenizer_templates:
            raise SaveError(
                "Nothing was saved, because the processor's named chat templates are not the "
                "tokenizer's, and both are read from the same files. Give the tokenizer the "
                "processor's templates first."
            )
        write_template_files(stage, templates)
        return
    is_shared = templates == tokenizer_templates and (stage / TEMPLATE_FILE).is_file()
    if not templates or (is_shared and not (destination / PROCESSOR_TEMPLATE).exists()):
        return
    content = json.dumps({"chat_template": templates["default"]}, indent=2)
    (stage / PROCESSOR_TEMPLATE).write_text(content + "\n", encoding="utf-8")
    if not is_shared:  # The tokenizer's config has its templates too.
        for path in list(stage.rglob("*.jinja")):
            path.unlink()


def find_processor_mismatch(processor: Any, folder: Path) -> str | None:
    """Loads the processor from a folder, and says how it differs from the live one, if it does.

    It never runs code from the folder: a foreign class is the one that is already loaded.
    """
    from transformers import AutoProcessor

    cls = type(processor)
    loader = AutoProcessor if cls.__module__.startswith("transformers.") else cls
    with silence_library(), failing_as(SaveError, "the processor would not load"):
        loaded = loader.from_pretrained(str(folder), trust_remote_code=False, local_files_only=True)
    live = dict(_facts(processor))
    reloaded = dict(_facts(loaded))
    if not read_processor_templates(
        processor
    ):  # It then takes the tokenizer's file, which does no harm.
        del live["chat template"]
    for name, value in live.items():
        if name in reloaded and reloaded[name] != value:
            return (
                f"AutoProcessor would load something else: its {name} would be "
                f"{quote(reloaded[name])}, not {quote(value)}."
            )
    return None


def _facts(processor: Any) -> Iterator[tuple[str, Any]]:
    """Yields what must outlast a save, each with its name for a message."""
    yield "class", type(processor).__name__
    yield from read_token_attributes(processor).items()
    yield "chat template", read_processor_templates(processor)
    for name, value in vars(processor).items():
        if name.endswith(("_token_id", "_token_ids")) or type(value) in (int, float, bool):
            yield name, value.tolist() if hasattr(value, "tolist") else value
