"""Calls `apply_chat_template` on a twin.

A template runs in this process here, so one that is not ours must first have finished in the
sandbox.
"""

import copy
import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from tokview.backends.calls import Encoded
from tokview.backends.library_errors import failing_as
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError

_FAILED = "The chat could not be encoded"
_SANITIZE = "sanitize_control_tokens"
#: The arguments that do no more than reach the template.
_PASSED_ON = {"tools", "documents", "add_generation_prompt", "chat_template"}


@cache
def _library_method() -> Any:
    """Gives transformers' own `apply_chat_template`, which a class may have overridden."""
    from transformers import PreTrainedTokenizerBase

    return PreTrainedTokenizerBase.apply_chat_template


@cache
def _steering_options() -> set[str]:
    """Finds the arguments that change what the installed `apply_chat_template` does."""
    return set(inspect.signature(_library_method()).parameters) - _PASSED_ON


def may_sanitize(snapshot: Snapshot, options: Mapping[str, Any]) -> bool:
    """Tells whether the library may sanitize the control tokens in a chat's messages."""
    if _SANITIZE not in _steering_options():
        return False
    asked = options.get(_SANITIZE)
    return bool(snapshot.attributes.get(_SANITIZE) if asked is None else asked)


def only_encodes_the_text(snapshot: Snapshot, options: Mapping[str, Any]) -> bool:
    """Tells whether the library's ids are just those of the rendered text."""
    return (
        getattr(snapshot.tokenizer_class, "apply_chat_template", None) is _library_method()
        and _steering_options().isdisjoint(options)
        and not may_sanitize(snapshot, options)
    )


@contextmanager
def _chat_encoder(snapshot: Snapshot, processor: Any) -> Iterator[Any]:
    """Gives the object to call: the twin, or a copy of the processor around the twin."""
    with snapshot.twin(_FAILED) as twin:
        if processor is None:
            yield twin
        else:
            copied = copy.copy(processor)
            copied.tokenizer = twin
            yield copied


def dump_template_messages(snapshot: Snapshot, processor: Any, chats: Sequence[Any]) -> list[str]:
    """Gives the JSON of each chat as a template gets it.

    Releases differ in what they drop and add.
    """
    options = {"chat_template": "{{ messages | tojson }}", "tokenize": False}
    with _chat_encoder(snapshot, processor) as encoder:
        method = _library_method() if processor is None else type(processor).apply_chat_template
        return list(method(encoder, list(chats), **options))


def render_chat_text(
    snapshot: Snapshot, processor: Any, chat: Any, options: Mapping[str, Any]
) -> str:
    """Renders a chat as text."""
    options = {name: value for name, value in options.items() if name != _SANITIZE}
    with _chat_encoder(snapshot, processor) as encoder:
        return str(encoder.apply_chat_template(chat, tokenize=False, **options))


def encode_chat(
    snapshot: Snapshot, processor: Any, chat: Any, options: Mapping[str, Any]
) -> Encoded:
    """Renders a chat and encodes it, through the processor if there is one."""
    options = {**options, "tokenize": True, "return_dict": True}
    if processor is None and snapshot.can("offsets"):
        options["tokenizer_kwargs"] = {"verbose": False, **options.get("tokenizer_kwargs", {})}
    with _chat_encoder(snapshot, processor) as encoder:
        output = encoder.apply_chat_template([chat], **options)
    if processor is not None:  # It may give tensors, and columns that are not by sequence.
        kept = (name for name in ("input_ids", "assistant_masks") if name in output)
        output = {name: [list(map(int, output[name][0]))] for name in kept}
    return Encoded(output, 0)


def to_tool_schemas(tools: Any) -> list[Any]:
    """Turns each function among the tools into its JSON schema, as `apply_chat_template` does."""
    from transformers.utils import get_json_schema

    if not isinstance(tools, list | tuple):
        raise InputError(f"tools must be a list, not {type(tools).__name__}.")
    with failing_as(InputError, "A tool's schema could not be read"):
        return [get_json_schema(tool) if callable(tool) else tool for tool in tools]
