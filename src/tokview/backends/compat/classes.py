"""What has to be known about single tokenizer classes, because trying cannot show it.

That is which classes have which quirk, which token names a class's code spells out, and where a
class keeps token ids of its own.
"""

import ast
import inspect
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

from tokview.core.errors import EditError
from tokview.core.vocabulary import Spelling

GENERIC_CLASSES = ("PreTrainedTokenizerFast", "TokenizersBackend")
#: A class that overrides one of these encodes or decodes in its own way.
_CALLS = (
    "__call__",
    "_encode_plus",
    "_batch_encode_plus",
    "decode",
    "_decode",
    "_switch_to_input_mode",
)
#: The code that all classes share.
_BASE_MODULES = ("transformers.tokenization_", "transformers.processing_", "transformers.utils")
#: Whisper finds its first timestamp by adding one to the id of its last special token.
_LAST_SPECIAL = "<|notimestamps|>"
_FIRST_TIMESTAMP = "<|0.00|>"
#: The attributes in which translation classes note the ids of their language codes.
_HOLD_ONE_ID = ("cur_lang_code", "cur_lang_code_id")
_HOLD_ID_LISTS = ("prefix_tokens", "suffix_tokens")


def inherits_from(value: object, class_name: str) -> bool:
    """Tells whether a value is an instance of the named class, without importing that class."""
    return any(base.__name__ == class_name for base in type(value).__mro__)


def is_whisper(class_name: str) -> bool:
    """Tells whether a class is one of Whisper's tokenizers."""
    return "Whisper" in class_name


def is_for_ctc(class_name: str) -> bool:
    """Tells whether a class writes the labels of a CTC model, which have no eos."""
    return "CTC" in class_name


def pads_with_eos(class_name: str) -> bool:
    """Tells whether a class pads with eos by design, as Whisper's decoder does."""
    return is_whisper(class_name)


def append_extras(extras: tuple[str, ...], texts: Iterable[str]) -> tuple[str, ...]:
    """Appends texts to the extras, except that Whisper's last special token stays the last."""
    if extras and extras[-1] == _LAST_SPECIAL:
        return (*extras[:-1], *texts, _LAST_SPECIAL)
    return (*extras, *texts)


def has_right_timestamps(tok: Any) -> bool:
    """Tells whether a Whisper tokenizer finds its timestamps. False for every other class."""
    if not is_whisper(type(tok).__name__):
        return False
    special = tok.all_special_ids
    return bool(special) and special[-1] + 1 == tok.added_tokens_encoder.get(_FIRST_TIMESTAMP)


def check_timestamps(tok: Any) -> None:
    """Refuses an edit after which a Whisper tokenizer would not find its timestamps."""
    if not has_right_timestamps(tok):
        raise EditError(
            f"Nothing was changed, because {type(tok).__name__} would then decode every timestamp "
            f"wrongly: it expects {_FIRST_TIMESTAMP} right after the last of all_special_tokens."
        )


def read_python_spelling(tok: Any) -> Spelling:
    """Works out from a pure-Python tokenizer's attributes how its tokens spell text."""
    attributes = vars(tok)
    if "byte_decoder" in attributes:
        return Spelling(byte_alphabet="mapped")
    if "_utf_vocab_size" in attributes:
        return Spelling(byte_alphabet="raw")
    if "sp_model" in attributes or "spm_source" in attributes:
        return Spelling(space="▁", byte_fallback=True)
    if "wordpiece_tokenizer" in attributes:
        return Spelling(continuation="##")
    delimiter = attributes.get("_word_delimiter_token")
    return Spelling(space=str(delimiter) if delimiter else None)


def rebuilds_from_sentencepiece(tok: Any) -> bool:
    """Tells whether the class may rebuild its backend from its SentencePiece file.

    On v4 `add_prefix_space` makes such a class ignore tokenizer.json, and so every rename.
    """
    if not tok.is_fast:
        return False
    for base in type(tok).__mro__:
        if base.__name__.startswith(("Llama", "T5")):
            files = getattr(base, "vocab_files_names", {}).values()
            if any(str(name).endswith(".model") for name in files):
                return True
    return False


def rebuilds_affixes_on_v4(class_name: str) -> bool:
    """Tells whether a class sets BOS and EOS from its config, whatever tokenizer.json says."""
    return class_name.startswith(("Llama", "Gemma", "T5"))


def needs_more_than_text(tok: Any) -> bool:
    """Tells whether a call also wants LayoutLM's boxes, MarkupLM's xpaths or TAPAS's table."""
    parameters = inspect.signature(tok.__call__).parameters
    return any(name in parameters for name in ("boxes", "xpaths", "table"))


def has_task_prefix(attributes: Mapping[str, Any]) -> bool:
    """Tells whether a text starts with tokens that have no role, as in Whisper and translation."""
    return "_src_lang" in attributes or "predict_timestamps" in attributes


def has_own_calls(cls: type) -> bool:
    """Tells whether a class encodes or decodes with code that the generic class lacks."""
    for base in cls.__mro__:
        if base.__name__ in GENERIC_CLASSES:
            break
        if any(name in vars(base) for name in _CALLS):
            return True
    return False


@cache
def find_spelled_out(cls: type, *, on_load: bool) -> frozenset[str]:
    """Finds the strings in the code of a transformers class, which a rename would not reach.

    With `on_load`, it also finds those that the class uses while it is being built.
    tests/releases/code_patterns.py fails when a release hides known strings from this.
    """
    strings: set[str] = set()
    for module in {base.__module__ for base in cls.__mro__}:
        if "transformers" in module and not module.startswith(_BASE_MODULES):
            strings.update(_module_strings(module, on_load))
    return frozenset(strings)


def _module_strings(name: str, on_load: bool) -> Iterator[str]:
    """Yields the string literals in a module's functions, or nothing if it cannot be read."""
    try:
        tree = ast.parse(inspect.getsource(sys.modules[name]))
    except (KeyError, OSError, TypeError, SyntaxError):
        return
    statements: list[ast.stmt] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and (on_load or node.name != "__init__"):
            statements += node.body  # Not the defaults, which give way to the saved values.
    if on_load:  # The module's constants.
        statements += [node for node in tree.body if isinstance(node, ast.Assign)]
    for statement in statements:
        for node in ast.walk(statement):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value


def renumber_attributes(tok: Any, new_ids: Mapping[int, int]) -> None:
    """Rewrites the ids that a class keeps in attributes, for a vocabulary that is numbered anew."""

    def renumber(id_: Any) -> Any:
        return new_ids.get(id_, id_) if type(id_) is int else id_

    attributes = vars(tok)
    for name, value in attributes.items():
        if name in _HOLD_ONE_ID or name.endswith("_token_id"):
            attributes[name] = renumber(value)
        elif name in _HOLD_ID_LISTS and isinstance(value, list):
            attributes[name] = list(map(renumber, value))
        elif name.endswith(("_to_id", "_to_ids", "added_tokens_encoder")) and type(value) is dict:
            attributes[name] = {text: renumber(id_) for text, id_ in value.items()}
    for holder in (attributes, tok.init_kwargs):
        for name, value in holder.items():
            if _is_keyed_by_id(name) and type(value) is dict:
                holder[name] = {renumber(id_): token for id_, token in value.items()}


def _is_keyed_by_id(name: str) -> bool:
    return name.endswith("added_tokens_decoder") or "id_to_" in name or "ids_to_" in name
