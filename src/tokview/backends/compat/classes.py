"""What has to be known about single tokenizer classes, because trying cannot show it."""

import inspect
from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from tokview.backends.compat.whisper import is_whisper
from tokview.core.spelling import Spelling

GENERIC_CLASSES = ("PreTrainedTokenizerFast", "TokenizersBackend")
_CALLS = (
    "__call__",
    "_encode_plus",
    "_batch_encode_plus",
    "decode",
    "_decode",
    "_switch_to_input_mode",
)


def python_spelling(tok: Any) -> Spelling:
    own = vars(tok)
    if "byte_decoder" in own:
        return Spelling(byte_alphabet="mapped")
    if "_utf_vocab_size" in own:
        return Spelling(byte_alphabet="raw")
    if "sp_model" in own or "spm_source" in own:
        return Spelling(space="▁", byte_fallback=True)
    if "wordpiece_tokenizer" in own:
        return Spelling(continuation="##")
    delimiter = own.get("_word_delimiter_token")
    return Spelling(space=str(delimiter) if delimiter else None)


def rebuilds_from_sentencepiece(tok: Any) -> bool:
    """On v4 `add_prefix_space` makes these classes ignore tokenizer.json, and so every rename."""
    return bool(tok.is_fast) and any(
        str(name).endswith(".model") and base.__name__.startswith(("Llama", "T5"))
        for base in type(tok).__mro__
        for name in getattr(base, "vocab_files_names", {}).values()
    )


def rebuilds_affixes_on_v4(class_name: str) -> bool:
    """Whether it sets BOS and EOS from its config's switches, whatever tokenizer.json says."""
    return class_name.startswith(("Llama", "Gemma", "T5"))


def needs_more_than_text(tok: Any) -> bool:
    """Such as LayoutLM's boxes, MarkupLM's xpaths or TAPAS's table."""
    return bool({"boxes", "xpaths", "table"} & set(inspect.signature(tok.__call__).parameters))


def has_task_prefix(attributes: Mapping[str, Any]) -> bool:
    """Whisper and the translation classes start a text with tokens that have no role."""
    return "_src_lang" in attributes or "predict_timestamps" in attributes


def pads_with_eos(class_name: str) -> bool:
    """By design, as Whisper's decoder does."""
    return is_whisper(class_name)


def has_own_calls(cls: type) -> bool:
    """Whether it encodes or decodes with code that the generic class lacks."""
    own = takewhile(lambda base: base.__name__ not in GENERIC_CLASSES, cls.__mro__)
    return any(name in vars(base) for base in own for name in _CALLS)
