"""One token at a time: what it reads as and what kind it is. Needs no index."""

import re
from typing import NamedTuple

from tokview.core.choices import Kind
from tokview.core.state import State
from tokview.core.vocabulary import BYTE_OF_SYMBOL, Spelling

FALLBACK_BYTE = re.compile(r"<0x([0-9A-Fa-f]{2})>")


class TokenInfo(NamedTuple):
    """A token with its id, its bytes and its kind."""

    id: int
    #: As it is stored, such as "Ġthe".
    token: str
    #: The bytes that it stands for, such as b" the".
    data: bytes
    kind: Kind

    @property
    def text(self) -> str:
        return as_text(self.data)


class TokenWithoutId(NamedTuple):
    """A token that a lone config file names, and gives no id."""

    token: str
    id: None = None
    kind: Kind = "special"

    @property
    def text(self) -> str:
        return self.token

    @property
    def data(self) -> bytes:
        return self.token.encode()


def describe_token(state: State, id_: int) -> TokenInfo:
    """Describes the token that has an id. An id that has none is of the kind "hole"."""
    if added := state.added.get(id_):
        return TokenInfo(
            id_, added.text, added.text.encode(), "special" if added.special else "added"
        )
    token = state.base.token(id_)
    if token is None:
        return TokenInfo(id_, "", b"", "hole")
    data = to_token_bytes(token, state.spelling)
    kind: Kind = "byte" if is_byte_token(token, data, state.spelling) else "normal"
    return TokenInfo(id_, token, data, kind)


def to_token_bytes(token: str, spelling: Spelling) -> bytes:
    """Gives the bytes that a model token stands for in the middle of a text."""
    if spelling.byte_fallback and (byte := FALLBACK_BYTE.fullmatch(token)):
        return bytes.fromhex(byte[1])
    before = b""
    after = b""
    if spelling.continuation:
        before = b"" if token.startswith(spelling.continuation) else b" "
        token = token.removeprefix(spelling.continuation)
    if spelling.word_end and token.endswith(spelling.word_end):
        token = token.removesuffix(spelling.word_end)
        after = b" "
    if spelling.byte_alphabet == "mapped" and all(symbol in BYTE_OF_SYMBOL for symbol in token):
        return before + bytes(map(BYTE_OF_SYMBOL.__getitem__, token)) + after
    if spelling.byte_alphabet == "raw" and len(token) == 1 and ord(token) < 256:
        return token.encode("latin-1")
    if spelling.space:
        token = token.replace(spelling.space, " ")
    return before + token.encode(errors="surrogatepass") + after


def is_byte_token(token: str, data: bytes, spelling: Spelling) -> bool:
    """Tells whether a token is a fallback byte, or holds only part of a character."""
    if spelling.byte_fallback and FALLBACK_BYTE.fullmatch(token):
        return True
    return data.decode(errors="ignore").encode() != data


def as_text(data: bytes) -> str:
    """Decodes bytes, and writes those that make no character as escapes."""
    return data.decode(errors="backslashreplace")
