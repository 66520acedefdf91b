"""Tokens as the bytes that they read as, which is what two families of tokenizers share."""

from tokview.core.state import State
from tokview.core.vocabulary import BYTE_SYMBOLS, Spelling
from tokview.vocab.slots import is_placeholder
from tokview.vocab.token_info import FALLBACK_BYTE, to_token_bytes


def is_marker(state: State, id_: int, token: str) -> bool:
    """Tells whether a token stands for no text: it is special, has a role or is a free slot."""
    if id_ in state.added and state.is_special(id_):
        return True
    return id_ in state.roles_by_id or id_ == state.base.unknown_id or is_placeholder(token)


def is_fallback_byte(state: State, token: str) -> bool:
    return state.spelling.byte_fallback and FALLBACK_BYTE.fullmatch(token) is not None


def list_tokens(state: State) -> dict[int, str]:
    """Gives every token by its id, in order."""
    tokens = enumerate(map(state.token, range(state.exact_span())))
    return {id_: token for id_, token in tokens if token is not None}


def read_tokens(state: State) -> dict[int, bytes]:
    """Gives what each token reads as, in the order of the ids. Markers are left out."""
    readings = {}
    for id_, token in list_tokens(state).items():
        if is_marker(state, id_, token):
            continue
        if id_ in state.added:
            readings[id_] = token.replace(state.spelling.space or " ", " ").encode()
        else:
            readings[id_] = to_token_bytes(token, state.spelling)
    return readings


def index_readings(state: State, readings: dict[int, bytes]) -> dict[bytes, int]:
    """Gives the id that each reading gets in a text. A fallback byte is the last choice."""
    ids: dict[bytes, int] = {}
    for id_, data in readings.items():
        if data not in ids or not is_fallback_byte(state, state.token(id_) or ""):
            ids[data] = id_
    if state.spelling.continuation:
        # WordPiece starts a word at each punctuation mark, whether or not a space comes before.
        for id_, data in readings.items():
            text = data.decode(errors="ignore")
            if len(text) == 2 and text[0] == " " and not text[1].isalnum():
                ids[data[1:]] = id_
    return ids


def to_stored_form(data: bytes, spelling: Spelling) -> str | None:
    """Writes bytes as a token of this spelling. None if it cannot write them."""
    opening = ""
    closing = ""
    if spelling.continuation and not data.startswith(b" "):
        opening = spelling.continuation
    if spelling.word_end and data.endswith(b" "):
        closing = spelling.word_end
        data = data[:-1]
    if spelling.continuation or spelling.word_end:
        data = data.removeprefix(b" ")
    if spelling.byte_alphabet == "mapped":
        body = "".join(BYTE_SYMBOLS[byte] for byte in data)
    else:
        try:
            body = data.decode().replace(" ", spelling.space or " ")
        except UnicodeDecodeError:
            return None
    return opening + body + closing if body else None
