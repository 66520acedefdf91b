"""Chooses the driver for a tokenizer object."""

from typing import Any

from tokenizers import Tokenizer

from tokview.backends.compat.classes import inherits_from
from tokview.backends.driver import Driver, ReadOnlyDriver
from tokview.backends.mistral import is_mistral_common, read_mistral
from tokview.backends.python_driver import PythonDriver
from tokview.backends.rust_driver import BareDriver, RustDriver
from tokview.backends.stages import make_backend
from tokview.core.errors import InputError
from tokview.core.phrases import quote
from tokview.core.pipeline import Pipeline


def is_transformers_tokenizer(value: object) -> bool:
    """Tells whether a value is a transformers tokenizer, Rust-backed or not."""
    return inherits_from(value, "PreTrainedTokenizerBase")


def unwrap(source: Any) -> Any:
    """Gives the tokenizer inside a processor, and any other source as it is."""
    if is_transformers_tokenizer(source):
        return source
    inner = getattr(source, "tokenizer", None) or getattr(source, "_tokenizer", None)
    return inner if is_transformers_tokenizer(inner) or isinstance(inner, Tokenizer) else source


def wrap(backend: Any) -> Any:
    """Puts a transformers tokenizer around this very backend, which its constructor would copy."""
    from transformers import PreTrainedTokenizerFast

    wrapper = PreTrainedTokenizerFast(
        tokenizer_object=make_backend(Pipeline()),
        split_special_tokens=backend.encode_special_tokens,
        clean_up_tokenization_spaces=False,
    )
    wrapper._tokenizer = backend
    return wrapper


def make_driver(tokenizer: Any) -> Driver:
    """Makes the driver that suits a tokenizer object, and refuses any other object."""
    if is_mistral_common(tokenizer):
        return ReadOnlyDriver(tokenizer, read_mistral(tokenizer))
    if is_transformers_tokenizer(tokenizer):
        return RustDriver(tokenizer) if tokenizer.is_fast else PythonDriver(tokenizer)
    if isinstance(tokenizer, Tokenizer):
        return BareDriver(tokenizer, wrap(tokenizer))
    raise InputError(
        "Expected a transformers tokenizer or processor, a tokenizers.Tokenizer, a Workbench, a "
        "SentencePieceProcessor, a tiktoken.Encoding, a hub name, a folder, or the path of a "
        f"tokenizer's file; got {type(tokenizer).__name__}: {quote(tokenizer)}."
    )
