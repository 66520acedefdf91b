"""The size limits, and the refusals that name them."""

from collections.abc import Collection
from numbers import Integral
from typing import Any

from tokview.core.errors import InputError, LimitError
from tokview.core.phrases import quote

MAX_TOKEN_ID = 10_000_000
MAX_TOKENS_PER_EDIT = 500_000
MAX_TOKEN_CHARS = 10_000
MAX_EDIT_CHARS = 20_000_000
#: The library's trie takes hundreds of bytes for each character that no other token shares.
MAX_UNIGRAM_CHARS = 10_000_000
MAX_IMPLIED_MERGE_CHARS = 30_000_000
LONG_TOKEN_CHARS = 1_000
MAX_LONG_TOKENS_TO_CONVERT = 100
MAX_PATTERN_CHARS = 10_000
MAX_TEXT_BYTES = 2_000_000
MAX_TOKENS_TO_RUN = 8_192
MAX_QUERY_CHARS = 1_000
MAX_FILE_BYTES = 64_000_000
MAX_WORD_COUNT = 10**13
MAX_GGUF_HEADER_BYTES = 256_000_000
MAX_GGUF_KEYS = 100_000
MAX_NESTING = 100
MAX_RENDER_SECONDS = 5
MAX_RENDER_BYTES = 10_000_000


def check_limit(what: str, amount: int, limit: int) -> None:
    """Refuses an amount that is past its limit. `what` begins the message."""
    if amount > limit:
        raise LimitError(f"{what} is {amount:,}; the limit is {limit:,}.")


def check_largest_id(id_: int) -> None:
    """Refuses a vocabulary whose largest id is past the limit."""
    check_limit("The largest token id", id_, MAX_TOKEN_ID)


def check_token_lengths(name: str, tokens: Collection[str] | Collection[bytes]) -> None:
    """Refuses a file with a token past the limit, on which the library can overflow its stack."""
    longest = max((len(token) for token in tokens), default=0)
    check_limit(f"The length of a token in {name}", longest, MAX_TOKEN_CHARS)


def check_unigram_size(name: str, tokens: Collection[str]) -> None:
    """Refuses a Unigram vocabulary whose trie would take too much memory."""
    size = sum(map(len, tokens))
    check_limit(f"The number of characters in the tokens of {name}", size, MAX_UNIGRAM_CHARS)


def check_count(name: str, value: Any, least: int = 1) -> int:
    """Refuses what is no whole number of at least `least`. Gives a plain int, also for numpy's."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        kind = "positive whole number" if least else "whole number"
        raise InputError(f"{name} must be a {kind}, not {quote(value)}.")
    return int(value)


def check_unicode(what: str, text: object) -> int:
    """Refuses what is not valid text, and returns its size in UTF-8."""
    if not isinstance(text, str):
        raise InputError(f"{what} must be a str, not {type(text).__name__}: {quote(text)}.")
    try:
        return len(text.encode())
    except UnicodeEncodeError as error:
        raise InputError(
            f"{what} holds a lone surrogate, U+{ord(text[error.start]):04X}, at position "
            f"{error.start}. That is half of a character, and no tokenizer can read it."
        ) from None


def check_text(what: str, text: object) -> None:
    """Refuses what is not valid text, or is past the size limit."""
    size = check_unicode(what, text)
    if size > MAX_TEXT_BYTES:
        raise LimitError(f"{what} is {size:,} bytes; the limit is {MAX_TEXT_BYTES // 10**6} MB.")
