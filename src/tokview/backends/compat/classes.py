"""What has to be known about single tokenizer classes, because trying cannot show it."""

import ast
import inspect
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import takewhile
from typing import Any

from tokview.core.errors import EditError
from tokview.core.vocabulary import Spelling

_LAST_SPECIAL, _FIRST_TIMESTAMP = "<|notimestamps|>", "<|0.00|>"


def is_whisper(class_name: str) -> bool:
    return "Whisper" in class_name


def extras_with(extras: tuple[str, ...], texts: Iterable[str]) -> tuple[str, ...]:
    """Appends, except that Whisper's last special token stays the last."""
    if extras and extras[-1] == _LAST_SPECIAL:
        return (*extras[:-1], *texts, _LAST_SPECIAL)
    return (*extras, *texts)


def has_right_timestamps(tok: Any) -> bool:
    """False for every other class."""
    if not is_whisper(type(tok).__name__):
        return False
    special = tok.all_special_ids
    return bool(special) and special[-1] + 1 == tok.added_tokens_encoder.get(_FIRST_TIMESTAMP)


def check_timestamps(tok: Any) -> None:
    if not has_right_timestamps(tok):
        raise EditError(
            f"Nothing was changed, because {type(tok).__name__} would then decode every timestamp "
            f"wrongly: it expects {_FIRST_TIMESTAMP} right after the last of all_special_tokens."
        )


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


_BASE_MODULES = ("transformers.tokenization_", "transformers.processing_", "transformers.utils")


@cache
def spelled_out(cls: type, *, on_load: bool) -> frozenset[str]:
    """With `on_load`, also those that it uses while it is being built."""
    modules = {base.__module__ for base in cls.__mro__}
    own = (
        name for name in modules if "transformers" in name and not name.startswith(_BASE_MODULES)
    )
    return frozenset(text for name in own for text in _module_strings(name, on_load))


def _module_strings(name: str, on_load: bool) -> Iterator[str]:
    try:
        tree = ast.parse(inspect.getsource(sys.modules[name]))
    except (KeyError, OSError, TypeError, SyntaxError):
        return
    # Only bodies: an argument's default gives way to the saved value.
    statements = [
        statement
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef) and (on_load or node.name != "__init__")
        for statement in node.body
    ]
    statements += [node for node in tree.body if on_load and isinstance(node, ast.Assign)]
    for statement in statements:
        for node in ast.walk(statement):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value


#: Translation classes note the ids of their language codes.
_SINGLE = ("cur_lang_code", "cur_lang_code_id")
_LISTS = ("prefix_tokens", "suffix_tokens")


def renumber_attributes(tok: Any, new_ids: Mapping[int, int]) -> None:
    def new(id_: Any) -> Any:
        return new_ids.get(id_, id_) if type(id_) is int else id_

    own = vars(tok)
    for name, value in own.items():
        if name in _SINGLE or name.endswith("_token_id"):
            own[name] = new(value)
        elif name in _LISTS and isinstance(value, list):
            own[name] = list(map(new, value))
        elif name.endswith(("_to_id", "_to_ids", "added_tokens_encoder")) and type(value) is dict:
            own[name] = {text: new(id_) for text, id_ in value.items()}
    for holder in (own, tok.init_kwargs):
        for name, value in holder.items():
            is_by_id = (
                name.endswith("added_tokens_decoder") or "id_to_" in name or "ids_to_" in name
            )
            if is_by_id and type(value) is dict:
                holder[name] = {new(id_): token for id_, token in value.items()}
