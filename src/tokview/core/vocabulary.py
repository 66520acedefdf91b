"""The model's own vocabulary, beneath the added tokens, and how its tokens spell bytes."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, TypeVar

from tokview.core.errors import EditError
from tokview.core.limits import MAX_TOKEN_ID, check_largest_id
from tokview.core.phrases import quote

T = TypeVar("T")

_UNPRINTABLE = [*range(33), *range(127, 161), 173]
_STAND_INS = {byte: chr(256 + index) for index, byte in enumerate(_UNPRINTABLE)}
#: Byte-level vocabularies write each byte as one printable character.
BYTE_SYMBOLS = [_STAND_INS.get(byte, chr(byte)) for byte in range(256)]
BYTE_OF_SYMBOL = {symbol: byte for byte, symbol in enumerate(BYTE_SYMBOLS)}
#: The characters that are shown as their code points, in Python and in the browser alike.
HIDDEN_CHARACTER = r"[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffd]"
#: Text, with an int for each byte that is not part of a whole character.
Spelled = list[str | int]


@dataclass(frozen=True)
class Spelling:
    """How stored tokens spell the text that they stand for."""

    #: "mapped" is GPT-2's printable alphabet; "raw" is one character a byte, as in ByT5.
    byte_alphabet: str | None = None
    space: str | None = None
    byte_fallback: bool = False
    continuation: str | None = None
    word_end: str | None = None


def spell_bytes(data: bytes, most: int | None = None) -> Spelled:
    """Decodes up to `most` characters. A byte that is no part of a whole one stays an int."""
    parts: Spelled = []
    # This handler turns each such byte into the code point 0xDC00 + byte.
    text = data.decode(errors="surrogateescape")[:most]
    for is_raw, run in groupby(text, lambda char: "\udc80" <= char <= "\udcff"):
        if is_raw:
            parts += [ord(char) - 0xDC00 for char in run]
        else:
            parts.append("".join(run))
    return parts


class Vocabulary:
    """A fixed vocabulary held in a dict. Subclasses read theirs from the Rust model."""

    #: The vocabulary that this one was grown or pruned from, if tokview did that.
    made_from: "Vocabulary | None" = None

    def __init__(self, ids: Mapping[str, int], kind: str) -> None:
        self.kind = kind
        self.size = len(ids)
        self._span = max(ids.values(), default=-1) + 1
        check_largest_id(self._span - 1)
        self._ids = ids
        self._token: Callable[[int], str | None] = {id_: text for text, id_ in ids.items()}.get
        self._id: Callable[[str], int | None] = ids.get
        self._derived: dict[object, Any] = {}
        self._renamed_from: Vocabulary | None = None

    @property
    def origin(self) -> "Vocabulary":
        """This vocabulary before any rename."""
        return self._renamed_from or self

    @property
    def versions(self) -> list["Vocabulary"]:
        """Its origin, and each that it was grown or pruned from, back to the loaded one."""
        earlier = self.origin.made_from
        if earlier is None:
            return [self.origin]
        return [self.origin, *earlier.versions]

    @property
    def span(self) -> int:
        """One more than the highest id that is known. `exact_span` looks at every id."""
        span: int = self.origin._derived.get("span", self._span)
        return span

    def token(self, id_: int) -> str | None:
        """Gives the token at an id, or None for a hole or an id out of range."""
        return self._token(id_) if 0 <= id_ <= MAX_TOKEN_ID else None

    def id_of(self, text: str) -> int | None:
        """Gives the id of a token in stored form, or None."""
        return self._id(text)

    def ids_of(self, texts: Iterable[str]) -> dict[str, int]:
        """Gives the ids of those texts that are tokens."""
        return {text: id_ for text in texts if (id_ := self._id(text)) is not None}

    def tokens(self, start: int = 0, stop: int | None = None) -> Iterator[str | None]:
        """Yields the tokens in id order, with None for a hole."""
        return map(self._token, range(start, self.exact_span() if stop is None else stop))

    def ids(self) -> Mapping[str, int]:
        """Gives the id of every token. A Rust vocabulary builds the table anew for each call."""
        return self._ids

    def exact_span(self) -> int:
        """Gives one more than the highest id, also where the ids have gaps."""
        return self.span

    def is_dense(self) -> bool:
        """Tells whether the ids are 0 to size - 1, one token each."""
        return self.derived("dense", lambda base: None not in base.tokens(0, base.size))

    def derived(self, key: object, compute: Callable[["Vocabulary"], T]) -> T:
        """Computes a value once for each key, from the vocabulary before any rename.

        A caller lays the added tokens over it, and those include the renamed ones.
        """
        cache = self.origin._derived
        if key not in cache:
            cache[key] = compute(self.origin)
        value: T = cache[key]
        return value

    def scores(self) -> list[float] | None:
        """Lists a Unigram model's scores in id order. None for any other model."""
        return None

    def merges(self) -> list[tuple[str, str]] | None:
        """Lists a BPE model's merges, the first applied first. None for any other model."""
        return None

    @cached_property
    def rules(self) -> dict[str, Any]:
        """What decides splitting besides the tokens, in a form that compares across versions."""
        return {}

    @property
    def unknown_id(self) -> int | None:
        return None

    def renamed(self, names: Mapping[int, str]) -> "Vocabulary":
        """Gives a vocabulary with new names at these ids. Only a Rust one can."""
        text = self.token(next(iter(names)))
        raise EditError(
            f"{quote(text)} is in the vocabulary file of a pure-Python tokenizer, which tokview "
            "cannot rewrite. Only tokens added after that file's last id can be renamed."
        )
