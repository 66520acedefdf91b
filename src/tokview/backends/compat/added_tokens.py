"""Converts between the library's AddedToken and our Added."""

from collections.abc import Mapping
from operator import attrgetter
from typing import Any

from tokenizers import AddedToken

from tokview.core.limits import MAX_TOKEN_ID, check_limit
from tokview.core.state import FLAGS, Added

_added_fields = attrgetter("content", *FLAGS)


def is_library_token(value: object) -> bool:
    return isinstance(value, AddedToken)


def as_added(token: Any) -> Added:
    return Added._make(_added_fields(token))


def read_added(tokens: Mapping[int, Any]) -> dict[int, Added]:
    ids = sorted(tokens)
    check_limit("The largest token id", ids[-1] if ids else 0, MAX_TOKEN_ID)
    return {id_: as_added(tokens[id_]) for id_ in ids}


def library_token(token: Added) -> Any:
    text, special, lstrip, rstrip, single_word, normalized = token
    return AddedToken(
        text,
        special=special,
        lstrip=lstrip,
        rstrip=rstrip,
        single_word=single_word,
        normalized=normalized,
    )
