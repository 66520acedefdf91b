"""`MistralCommonBackend`, which wraps Mistral's own library and cannot be changed."""

from dataclasses import replace
from typing import Any

from tokview.backends.compat.attributes import copy_attributes, read_attributes
from tokview.backends.compat.classes import inherits_from
from tokview.backends.library_errors import failing_as
from tokview.backends.snapshot import Snapshot
from tokview.core.choices import Ability
from tokview.core.errors import InputError
from tokview.core.post_processor import Affixes, Slot
from tokview.core.state import Added, State
from tokview.core.vocabulary import BYTE_SYMBOLS, Spelling, Vocabulary

_READ_ONLY = (
    "MistralCommonBackend cannot add or change tokens. To edit, load the repository's "
    "tokenizer.json with PreTrainedTokenizerFast."
)
_CANNOT: dict[Ability, str] = {
    "pairs": "MistralCommonBackend does not encode pairs.",
    "offsets": "This tokenizer splits text in its own code, which shows no stages.",
    "templates": "MistralCommonBackend writes chats in its own code.",
    "edit": _READ_ONLY,
    "save": _READ_ONLY,
}


def is_mistral_common(value: object) -> bool:
    """Tells whether a value is a `MistralCommonBackend`."""
    return inherits_from(value, "MistralCommonBackend")


def read_mistral(tok: Any) -> Snapshot:
    """Reads the tokenizer into a snapshot that can encode, but not be edited or saved."""
    inner = tok.tokenizer.instruct_tokenizer.tokenizer
    special = {id_: Added(inner.id_to_piece(id_)) for id_ in tok.all_special_ids}
    is_tekken = hasattr(inner, "id_to_byte_piece")

    def stored(id_: int) -> str:
        if id_ in special or not is_tekken:
            return str(inner.id_to_piece(id_))
        # Its own pieces turn every partial character into U+FFFD, so they are not unique.
        return "".join(BYTE_SYMBOLS[byte] for byte in inner.id_to_byte_piece(id_))

    affixes = _find_affixes(tok)
    state = State(
        base=Vocabulary({stored(id_): id_ for id_ in range(inner.n_words)}, "mistral-common"),
        added=special,
        spelling=Spelling("mapped") if is_tekken else Spelling(space="▁", byte_fallback=True),
        python_affixes=affixes,
        **read_attributes(tok),
    )
    # The class names a pad token even for the models that have none.
    roles = {role: text for role, text in state.roles.items() if state.id_of(text) is not None}
    return Snapshot(
        replace(state, roles=roles, unsaved=frozenset()),
        origin=str(tok.name_or_path or tok._tokenizer_path),
        tokenizer_class=type(tok),
        attributes=copy_attributes(vars(tok)),
        cannot=_CANNOT,
    )


def _find_affixes(tok: Any) -> Affixes:
    """Finds the tokens around a text, by encoding one with them and without."""
    with failing_as(InputError, "The tokenizer could not be read"):
        plain = tok("a", add_special_tokens=False).input_ids
        whole = tok("a").input_ids
    start = whole.index(plain[0])
    end = start + len(plain)
    single = (*map(Slot, whole[:start]), Slot("A"), *map(Slot, whole[end:]))
    return Affixes(single, single)
