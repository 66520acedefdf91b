"""Reads and writes the tables of a pure-Python tokenizer."""

from collections.abc import Iterable
from typing import Any

from tokview.backends.compat.added_tokens import library_token
from tokview.backends.library_errors import failing_as
from tokview.core.errors import EditError, InputError
from tokview.core.post_processor import Layout, Slot
from tokview.core.state import State
from tokview.core.vocabulary import Vocabulary

UNREADABLE = "The tokenizer's vocabulary could not be read"


def python_vocabulary(tok: Any, known: Vocabulary | None = None) -> Vocabulary:
    """`known` itself, if it is still the one."""
    with failing_as(InputError, UNREADABLE):
        ids, size = tok.get_vocab(), tok.vocab_size
    added = tok._added_tokens_encoder
    last = max((id_ for text, id_ in ids.items() if text not in added), default=-1)
    end = max(last + 1, size)
    own = {text: id_ for text, id_ in ids.items() if id_ < end}
    return known if known and known.ids() == own else Vocabulary(own, "pure Python")


def python_layout(tok: Any) -> Layout:
    try:
        single = tok.build_inputs_with_special_tokens([-1])
        pair = tok.build_inputs_with_special_tokens([-1], [-2])
    except Exception:  # Some classes take no pairs, or fail when a role is missing.
        return Layout()
    return Layout(_slots(single), _slots(pair))


def _slots(ids: Iterable[int | None] | None) -> tuple[Slot, ...]:
    stand_ins = {-1: "A", -2: "B"}
    return tuple(Slot(stand_ins.get(id_, id_)) for id_ in ids or () if id_ is not None)


def write_python_added(tok: Any, old: State, new: State) -> None:
    present = tok._added_tokens_decoder
    tok._added_tokens_decoder = {
        id_: present[id_] if old.added.get(id_) == token else library_token(token)
        for id_, token in new.added.items()
    }
    tok._added_tokens_encoder = dict(new.added_ids)
    replace_trie(tok, {*(trie_words(tok) - old.added_ids.keys()), *new.added_ids})
    with failing_as(EditError, UNREADABLE):
        tok.total_vocab_size = len(tok.get_vocab())


def trie_words(tok: Any) -> frozenset[str]:
    """All that is matched whole. Beside the added tokens, ESM keeps its alphabet there."""
    return frozenset(tok.tokens_trie._tokens)


def replace_trie(tok: Any, words: Iterable[str]) -> None:
    """A trie can only grow, so a rename, a removal or a twin needs a new one."""
    trie = type(tok.tokens_trie)()
    for word in words:
        trie.add(word)
    tok.tokens_trie = trie
