"""Reads and writes the tables of a pure-Python tokenizer."""

from collections.abc import Iterable
from typing import Any

from tokview.backends.compat.added_tokens import as_library_token
from tokview.backends.library_errors import failing_as
from tokview.core.errors import EditError, InputError
from tokview.core.post_processor import Affixes, Slot
from tokview.core.state import State
from tokview.core.vocabulary import Vocabulary

UNREADABLE = "The tokenizer's vocabulary could not be read"
#: No token has these ids, so they can stand for the first and the second text.
_TEXT_OF_ID = {-1: "A", -2: "B"}


def read_python_vocabulary(tok: Any, known: Vocabulary | None = None) -> Vocabulary:
    """Reads the vocabulary beneath the added tokens. Gives `known` itself if it is the same."""
    with failing_as(InputError, UNREADABLE):
        ids = tok.get_vocab()
        size = tok.vocab_size
    added = tok._added_tokens_encoder
    last = max((id_ for text, id_ in ids.items() if text not in added), default=-1)
    end = max(last + 1, size)
    base_ids = {text: id_ for text, id_ in ids.items() if id_ < end}
    if known and known.ids() == base_ids:
        return known
    return Vocabulary(base_ids, "pure Python")


def read_python_affixes(tok: Any) -> Affixes:
    """Finds the affixes, by asking the class to put them around two made-up ids."""
    try:
        single = tok.build_inputs_with_special_tokens([-1])
        pair = tok.build_inputs_with_special_tokens([-1], [-2])
    except Exception:  # Some classes take no pairs, or fail when a role is missing.
        return Affixes()
    return Affixes(_slots(single), _slots(pair))


def _slots(ids: Iterable[int | None] | None) -> tuple[Slot, ...]:
    if ids is None:
        return ()
    return tuple(Slot(_TEXT_OF_ID.get(id_, id_)) for id_ in ids if id_ is not None)


def write_python_added(tok: Any, old: State, new: State) -> None:
    """Brings the added tokens and the trie of `tok` from `old` to `new`."""
    present = tok._added_tokens_decoder
    tok._added_tokens_decoder = {
        id_: present[id_] if old.added.get(id_) == token else as_library_token(token)
        for id_, token in new.added.items()
    }
    tok._added_tokens_encoder = dict(new.added_ids)
    words_of_the_class = read_trie_words(tok) - old.added_ids.keys()
    replace_trie(tok, {*words_of_the_class, *new.added_ids})
    with failing_as(EditError, UNREADABLE):
        tok.total_vocab_size = len(tok.get_vocab())


def read_trie_words(tok: Any) -> frozenset[str]:
    """Gives all that is matched whole. Beside the added tokens, ESM keeps its alphabet there."""
    return frozenset(tok.tokens_trie._tokens)


def replace_trie(tok: Any, words: Iterable[str]) -> None:
    """Gives `tok` a new trie of these words.

    A trie can only grow, so a rename, a removal or a twin needs a new one.
    """
    trie = type(tok.tokens_trie)()
    for word in words:
        trie.add(word)
    tok.tokens_trie = trie
