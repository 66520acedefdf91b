"""Writes a processor's own files beside its tokenizer's, and loads it back."""

import copy
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tokview.backends.compat.attributes import named_templates
from tokview.backends.library_errors import failing_as, library_silenced
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import SaveError
from tokview.core.file_names import CONFIG_FILE, PROCESSOR_TEMPLATE, TEMPLATE_FILE, template_path
from tokview.core.json_text import spliced
from tokview.core.phrases import quote


def is_processor(holder: object) -> bool:
    return any(base.__name__ == "ProcessorMixin" for base in type(holder).__mro__)


def templates_of(processor: Any) -> dict[str, str]:
    return named_templates(getattr(processor, "__dict__", {}).get("chat_template"))


def token_attributes(processor: Any) -> dict[str, str]:
    return token_texts(getattr(processor, "__dict__", {}))


def token_texts(fields: Mapping[str, Any]) -> dict[str, str]:
    """Such as image_token and full_image_sequence. Other strings are options."""
    texts = {name: getattr(value, "content", value) for name, value in fields.items()}
    return {
        name: text
        for name, text in texts.items()
        if isinstance(text, str) and ("token" in name or "sequence" in name)
        if not name.endswith("_class")
    }


def write_processor(processor: Any, snapshot: Snapshot, stage: Path, destination: Path) -> None:
    """`stage` holds the tokenizer's files already, and its own save would overwrite them."""
    twin, alone = snapshot.new_twin(), copy.copy(processor)
    twin.save_pretrained = _write_nothing
    vars(alone).update(tokenizer=twin, chat_template=None)
    with library_silenced(), failing_as(SaveError, "The processor could not be saved"):
        alone.save_pretrained(str(stage))
    config = (stage / CONFIG_FILE).read_text(encoding="utf-8")
    named = spliced(config, ["processor_class"], type(processor).__name__)
    (stage / CONFIG_FILE).write_text(named, encoding="utf-8")
    _write_templates(templates_of(processor), snapshot.state.templates, stage, destination)


def _write_nothing(*_arguments: Any, **_options: Any) -> tuple[()]:
    return ()


def _write_templates(
    own: Mapping[str, str], tokenizers: Mapping[str, str], stage: Path, destination: Path
) -> None:
    """Both read the .jinja files. Only a processor reads the JSON one, and it prefers that."""
    if set(own) - {"default"}:
        if own != tokenizers:
            raise SaveError(
                "Nothing was saved, because the processor's named chat templates are not the "
                "tokenizer's, and both are read from the same files. Give the tokenizer the "
                "processor's templates first."
            )
        for name, text in own.items():
            (stage / template_path(name)).parent.mkdir(exist_ok=True)
            (stage / template_path(name)).write_text(text, encoding="utf-8", newline="")
        return
    is_shared = own == tokenizers and (stage / TEMPLATE_FILE).is_file()
    if not own or (is_shared and not (destination / PROCESSOR_TEMPLATE).exists()):
        return
    content = json.dumps({"chat_template": own["default"]}, indent=2)
    (stage / PROCESSOR_TEMPLATE).write_text(content + "\n", encoding="utf-8")
    if not is_shared:  # The tokenizer's config has its templates too.
        for path in list(stage.rglob("*.jinja")):
            path.unlink()


def processor_mismatch(processor: Any, folder: Path) -> str | None:
    """Never runs code from the folder: a foreign class is the one that is already loaded."""
    from transformers import AutoProcessor

    own = type(processor)
    loader = AutoProcessor if own.__module__.startswith("transformers.") else own
    with library_silenced(), failing_as(SaveError, "the processor would not load"):
        loaded = loader.from_pretrained(str(folder), trust_remote_code=False, local_files_only=True)
    live, again = (dict(_facts(one)) for one in (processor, loaded))
    if not templates_of(processor):  # It then takes the tokenizer's file, which does no harm.
        del live["chat template"]
    for name in (name for name in live if name in again and live[name] != again[name]):
        return (
            f"AutoProcessor would load something else: its {name} would be {quote(again[name])}, "
            f"not {quote(live[name])}."
        )
    return None


def _facts(processor: Any) -> Iterator[tuple[str, Any]]:
    yield "class", type(processor).__name__
    yield from token_attributes(processor).items()
    yield "chat template", templates_of(processor)
    for name, value in vars(processor).items():
        if name.endswith(("_token_id", "_token_ids")) or type(value) in (int, float, bool):
            yield name, value.tolist() if hasattr(value, "tolist") else value
