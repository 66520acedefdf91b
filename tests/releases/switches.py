"""Measures what the installed transformers does wherever tokview has a version switch."""

import json
import tempfile
from pathlib import Path

from transformers import AutoTokenizer

from tokview import example_tokenizer
from tokview.backends.compat import versions


def _loaded(files=(), **config):
    """Loads the example tokenizer from a folder with these template files and config keys."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        example_tokenizer().backend_tokenizer.save(str(folder / "tokenizer.json"))
        config["tokenizer_class"] = "PreTrainedTokenizerFast"
        (folder / "tokenizer_config.json").write_text(json.dumps(config))
        (folder / "additional_chat_templates").mkdir()
        for file in files:
            (folder / file).write_text("a template")
        return AutoTokenizer.from_pretrained(name)


def wrong_switches():
    """Names the switches that say something else than the installed release does."""
    table = {"extra_special_tokens": {"audio_token": "<|pad|>"}}
    both = _loaded(additional_special_tokens=["<listed>"], added_tokens_decoder={}, **table)
    templates = _loaded(["chat_template.jinja", "additional_chat_templates/rag.jinja"])
    measured = {
        "HAS_CUSTOM_ROLES": getattr(_loaded(**table), "audio_token_id", None) is not None,
        "READS_TEMPLATE_FILE": templates.chat_template is not None,
        "READS_TEMPLATE_FOLDER": isinstance(templates.chat_template, dict),
        "DROPS_LIST_BESIDE_ROLES": "<listed>" not in both.all_special_tokens,
    }
    return [name for name, value in measured.items() if getattr(versions, name) != value]
