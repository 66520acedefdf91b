"""Reads and checks a SentencePiece model, and matches it to the tokenizer.json beside it."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tokview.core.errors import InputError
from tokview.core.state import State

NAMES = ("tokenizer.model", "spiece.model", "sentencepiece.bpe.model", "spm.model")
#: The format's numbers for its models.
UNIGRAM = 1
BPE = 2
#: Its numbers for the types of pieces.
_ORDINARY_PIECE = 1
_UNKNOWN_PIECE = 2
_CONTROL_PIECE = 3
_MARKER = re.compile(r"<.+>|\[.+\]")
#: A map of characters is a double-array trie. These are the size and the flags of its units.
_UNIT_BYTES = 4
_IS_VALUE = 1 << 31
_HAS_VALUE = 1 << 8
_IS_FAR = 1 << 9


def read_model(path: Path) -> Any:
    """Reads a SentencePiece file. None if it cannot be read, or is damaged."""
    try:
        model = parse_model(path.read_bytes())
    except OSError:
        return None
    return model if model is not None and is_all_text(model) else None


def is_all_text(model: Any) -> bool:
    """Tells whether every piece is UTF-8. protobuf gives bytes for one that is not."""
    return all(isinstance(piece.piece, str) for piece in model.pieces)


def parse_model(data: bytes) -> Any:
    """Parses a SentencePiece model. None for another kind of file, or if protobuf is missing."""
    try:
        from transformers.convert_slow_tokenizer import import_protobuf

        model = import_protobuf().ModelProto()
        model.ParseFromString(data)
    except Exception:
        return None
    return model if model.pieces else None


def find_renames(model: Any, state: State) -> dict[str, str] | None:
    """Finds the pieces that `state` has other names for. None if this is another vocabulary."""
    pieces = [piece.piece for piece in model.pieces]
    ids = list(map(state.id_of, pieces))
    shift = _find_shift(model, ids, state)
    if shift is None:
        return None
    renames = {}
    for index, piece in enumerate(pieces):
        if ids[index] is not None:
            continue
        # Control pieces are not shifted with the rest, so the old name is the surer way.
        id_ = state.base.origin.id_of(piece)
        token = state.added.get(index + shift if id_ is None else id_)
        if token and token.text not in pieces:
            renames[piece] = token.text
    return renames


def _find_shift(model: Any, ids: Sequence[int | None], state: State) -> int | None:
    """Finds by how much each ordinary piece's id is past its index. None if that varies.

    Several classes put a few tokens of their own in front of the pieces.
    """
    ordinary = {
        index: ids[index]
        for index, piece in enumerate(model.pieces)
        if piece.type == _ORDINARY_PIECE
    }
    shifts = Counter(id_ - index for index, id_ in ordinary.items() if id_ is not None)
    if not shifts:
        return None
    [(shift, _)] = shifts.most_common(1)
    for index, id_ in ordinary.items():
        # A piece that was renamed is an added token.
        if id_ != index + shift and index + shift not in state.added:
            return None
    return shift


def list_control_pieces(model: Any) -> set[str]:
    """Gives the pieces that stand for no text: the unknown one, and those such as `<s>`."""
    return {piece.piece for piece in model.pieces if piece.type in (_UNKNOWN_PIECE, _CONTROL_PIECE)}


def lacks_tokens(model: Any, state: State) -> bool:
    """Tells whether the vocabulary has grown past the model.

    Markers do not count, because classes append some of their own.
    """
    pieces = {piece.piece for piece in model.pieces}
    later = enumerate(state.base.tokens(len(model.pieces)), len(model.pieces))
    ordinary = (text for id_, text in later if text and id_ not in state.added)
    return any(text not in pieces and not _MARKER.fullmatch(text) for text in ordinary)


def rename_and_serialise(model: Any, renames: dict[str, str]) -> bytes:
    """Renames pieces of the model in place, and gives the content of its file."""
    for piece in model.pieces:
        piece.piece = renames.get(piece.piece, piece.piece)
    for field in ("unk_piece", "bos_piece", "eos_piece", "pad_piece"):
        old = getattr(model.trainer_spec, field)
        if old in renames:
            setattr(model.trainer_spec, field, renames[old])
    return bytes(model.SerializeToString())


def split(path: Path, texts: Sequence[str]) -> dict[str, list[str]]:
    """Splits texts with SentencePiece itself, and leaves out those with an unknown piece.

    It gives nothing without the sentencepiece package.
    """
    try:
        from sentencepiece import SentencePieceProcessor

        reader = SentencePieceProcessor(model_file=str(path))
    except (ImportError, OSError, RuntimeError):
        return {}
    encoded = {text: reader.encode(text) for text in texts}
    return {
        text: reader.id_to_piece(ids) for text, ids in encoded.items() if reader.unk_id() not in ids
    }


def check_character_map(name: str, data: bytes) -> None:
    """Refuses a damaged map of characters, on which the tokenizers library would panic."""
    if not _is_sound(data):
        raise InputError(f"{name} is damaged: its map of characters cannot be read.")


def _is_sound(data: bytes) -> bool:
    """Tells whether no lookup in a map of characters can go out of bounds.

    A map is the size of its trie, the trie, and the UTF-8 replacements that the trie points at.
    """
    size = int.from_bytes(data[:_UNIT_BYTES], "little")
    if size == 0 or size % _UNIT_BYTES or _UNIT_BYTES + size > len(data):
        return False
    replacements = data[_UNIT_BYTES + size :]
    try:
        replacements.decode()
    except UnicodeDecodeError:
        return False
    units = np.frombuffer(data, "<u4", size // _UNIT_BYTES, _UNIT_BYTES).astype(np.int64)
    is_node = (units & _IS_VALUE) == 0
    is_node[0] = True  # The root is followed whatever it is marked as.
    nodes = units[is_node]
    offsets = (nodes >> 10) << np.where(nodes & _IS_FAR, 8, 0)
    bases = np.flatnonzero(is_node) ^ offsets
    if np.any((bases | 0xFF) >= len(units)):  # A node's children lie at its base XOR a byte.
        return False
    has_value = (nodes & _HAS_VALUE) != 0
    starts = units[bases[has_value]] & ~_IS_VALUE  # Where each replacement starts.
    text = np.frombuffer(replacements + b"\0", np.uint8)
    if np.any(starts >= len(text)):
        return False
    is_inside_a_character = (text[starts] & 0xC0) == 0x80
    return not is_inside_a_character.any()
