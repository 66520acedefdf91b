"""Encodes and decodes text as a user would, to see whether the stages fit the vocabulary."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.pipeline import Pipeline
from tokview.core.vocabulary import Vocabulary

T = TypeVar("T")
_CHARACTERS = "aqzAZ07.,!?'-(#éüñßЖя中あ한ا€🙂"
#: No letter is doubled, since a CTC decoder joins those. The last word takes several bytes.
_WORDS = ("the", "quick", "brown", "fox", "tokenizes", "中🙂")
_SAMPLED_TOKENS = 600
_MOST_WORDS = 16
_SHORTEST_WORD = 3


class OwnWords(NamedTuple):
    """Some of the tokens that are whole words, with the id of each word."""

    lower: dict[str, int]
    capitalized: dict[str, int]
    #: Whether the tokens mark where a word starts or ends, as `Ġthe` does.
    are_marked: bool


def _once(snapshot: Snapshot, name: str, compute: Callable[[], T]) -> T:
    """Computes what only the vocabulary and the stages decide once, however many edits follow."""
    state = snapshot.state
    key = (name, state.splitting_stages)
    return state.base.derived(key, lambda _: compute())


def find_dropped_characters(snapshot: Snapshot) -> list[str]:
    """Finds characters that a BPE model skips, having no token for them and no unknown token."""
    state = snapshot.state
    if state.pipeline is None or state.base.kind != "BPE":
        return []

    def find() -> list[str]:
        spelled = {}
        for character in _CHARACTERS:
            _, pieces = calls.run_stages(snapshot, character, is_start=False)
            spelled[character] = "".join(piece for piece, _ in pieces)
        symbols = list(set("".join(spelled.values())))
        encoded = zip(symbols, calls.encode_bare(snapshot, Pipeline(), symbols), strict=True)
        lost = {symbol for symbol, ids in encoded if not ids}
        return [character for character in spelled if not lost.isdisjoint(spelled[character])]

    dropped = _once(snapshot, "dropped", find)
    return [character for character in dropped if character not in state.added_ids]


def sample_own_words(base: Vocabulary) -> OwnWords:
    """Samples words by how they are stored, since the stages may misread just that."""
    marked: dict[str, int] = {}
    bare: dict[str, int] = {}
    for id_ in range(0, base.span, base.span // _SAMPLED_TOKENS + 1):
        token = base.token(id_) or ""
        word = token.removeprefix("Ġ").removeprefix("▁").removesuffix("</w>")
        if word.isascii() and word.isalpha() and len(word) >= _SHORTEST_WORD:
            words = bare if word == token else marked
            words[word] = id_
    words = marked or bare

    def select(is_wanted: Callable[[str], bool]) -> dict[str, int]:
        return {word: words[word] for word in list(filter(is_wanted, words))[:_MOST_WORDS]}

    return OwnWords(select(str.islower), select(str.istitle), are_marked=bool(marked))


def find_unreached(snapshot: Snapshot, words: dict[str, int]) -> list[str]:
    """Finds the words that do not encode to their own token, at a text's start or inside it."""

    def find() -> list[str]:
        encoded = calls.encode_without_added(snapshot, [f"{word} {word}" for word in words])
        return [word for word, ids in zip(words, encoded, strict=True) if words[word] not in ids]

    return _once(snapshot, f"unreached {list(words)}", find)


def compose_known_text(snapshot: Snapshot, own: OwnWords) -> tuple[str, list[int]]:
    """Gives a text that has a token for each of its characters, with its ids."""

    def compose() -> tuple[str, list[int]]:
        unknown = snapshot.unknown_id()
        # Where characters are dropped, only the vocabulary's own words are sure to be whole.
        others = () if find_dropped_characters(snapshot) else _WORDS
        words = [*others, *list(own.lower)[:2]]
        encoded = zip(words, calls.encode_without_added(snapshot, words), strict=True)
        text = " ".join(word for word, ids in encoded if ids and unknown not in ids)
        return text, calls.encode_without_added(snapshot, [text])[0]

    return _once(snapshot, "known text", compose)
