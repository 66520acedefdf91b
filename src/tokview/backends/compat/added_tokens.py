"""Converts between the library's AddedToken and our Added."""

from collections.abc import Collection, Mapping
from operator import attrgetter
from typing import Any

from tokenizers import AddedToken

from tokview.core.limits import check_largest_id
from tokview.core.state import FLAGS, Added

_added_fields = attrgetter("content", *FLAGS)
#: The flags that `add_special_tokens` gives to a plain string.
_FLAGS_OF_A_TEXT = Added("")[1:]


def is_library_token(value: object) -> bool:
    """Tells whether a value is a `tokenizers.AddedToken`."""
    return isinstance(value, AddedToken)


def as_added(token: Any) -> Added:
    """Converts the library's AddedToken to our Added."""
    return Added._make(_added_fields(token))


def read_added(tokens: Mapping[int, Any]) -> dict[int, Added]:
    """Converts the library's table of added tokens, and puts it in id order."""
    ids = sorted(tokens)
    check_largest_id(ids[-1] if ids else 0)
    return {id_: as_added(tokens[id_]) for id_ in ids}


def add_to_backend(backend: Any, tokens: Collection[Added]) -> None:
    """Adds tokens to a backend in one call, since each call rebuilds the library's matcher."""
    if all(token[1:] == _FLAGS_OF_A_TEXT for token in tokens):
        # Making the AddedToken objects takes as long as adding them, and every edit comes here.
        backend.add_special_tokens([token.text for token in tokens])
    else:
        backend.add_tokens([as_library_token(token) for token in tokens])


def as_library_token(token: Added) -> Any:
    """Converts our Added to the library's AddedToken."""
    text, special, lstrip, rstrip, single_word, normalized = token
    return AddedToken(
        text,
        special=special,
        lstrip=lstrip,
        rstrip=rstrip,
        single_word=single_word,
        normalized=normalized,
    )
