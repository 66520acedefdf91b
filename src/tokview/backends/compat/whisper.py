"""Whisper takes the id after its last special token for its first timestamp."""

from collections.abc import Iterable
from typing import Any

from tokview.core.errors import EditError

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
