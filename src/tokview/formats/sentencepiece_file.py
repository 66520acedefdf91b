"""The SentencePiece model that often lies beside a tokenizer.json."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tokview.core.errors import InputError
from tokview.core.state import State

NAMES = ("tokenizer.model", "spiece.model", "sentencepiece.bpe.model", "spm.model")
UNIGRAM, BPE = 1, 2
_ORDINARY_PIECE, _UNKNOWN_PIECE, _CONTROL_PIECE = 1, 2, 3
_MARKER = re.compile(r"<.+>|\[.+\]")


def read_model(path: Path) -> Any:
    """None if it cannot be read, or is damaged."""
    try:
        model = parse_model(path.read_bytes())
    except OSError:
        return None
    return model if model is not None and is_all_text(model) else None


def is_all_text(model: Any) -> bool:
    """protobuf gives bytes for a piece that is not UTF-8."""
    return all(isinstance(piece.piece, str) for piece in model.pieces)


def parse_model(data: bytes) -> Any:
    """None if it is another kind of file, or if the protobuf package is missing."""
    try:
        from transformers.convert_slow_tokenizer import import_protobuf

        model = import_protobuf().ModelProto()
        model.ParseFromString(data)
    except Exception:
        return None
    return model if model.pieces else None


def renames_to_match(model: Any, state: State) -> dict[str, str] | None:
    """The pieces that `state` has other names for. None if this is another vocabulary."""
    pieces = [piece.piece for piece in model.pieces]
    ordinary = [at for at, piece in enumerate(model.pieces) if piece.type == _ORDINARY_PIECE]
    ids = list(map(state.id_of, pieces))
    # Several classes put a few tokens of their own in front of the pieces.
    shifts = Counter(id_ - at for at in ordinary if (id_ := ids[at]) is not None)
    if not shifts:
        return None
    [(shift, _)] = shifts.most_common(1)
    if any(ids[at] != at + shift and at + shift not in state.added for at in ordinary):
        return None
    renames = {}
    for at in (at for at, id_ in enumerate(ids) if id_ is None):
        # Control pieces are not shifted with the rest, so the old name is the surer way.
        id_ = state.base.origin.id_of(pieces[at])
        token = state.added.get(at + shift if id_ is None else id_)
        if token and token.text not in pieces:
            renames[pieces[at]] = token.text
    return renames


def control_pieces(model: Any) -> set[str]:
    return {piece.piece for piece in model.pieces if piece.type in (_UNKNOWN_PIECE, _CONTROL_PIECE)}


def lacks_tokens(model: Any, state: State) -> bool:
    """Whether the vocabulary has grown past it. Classes append only markers of their own."""
    pieces = {piece.piece for piece in model.pieces}
    later = enumerate(state.base.tokens(len(model.pieces)), len(model.pieces))
    ordinary = (text for id_, text in later if text and id_ not in state.added)
    return any(text not in pieces and not _MARKER.fullmatch(text) for text in ordinary)


def renamed_bytes(model: Any, renames: dict[str, str]) -> bytes:
    for piece in model.pieces:
        piece.piece = renames.get(piece.piece, piece.piece)
    for field in ("unk_piece", "bos_piece", "eos_piece", "pad_piece"):
        if (old := getattr(model.trainer_spec, field)) in renames:
            setattr(model.trainer_spec, field, renames[old])
    return bytes(model.SerializeToString())


def split(path: Path, texts: Sequence[str]) -> dict[str, list[str]]:
    """The pieces of each text that has no unknown one. Empty without the sentencepiece package."""
    try:
        from sentencepiece import SentencePieceProcessor

        reader = SentencePieceProcessor(model_file=str(path))
    except (ImportError, OSError, RuntimeError):
        return {}
    encoded = {text: reader.encode(text) for text in texts}
    return {t: reader.id_to_piece(ids) for t, ids in encoded.items() if reader.unk_id() not in ids}


_UNIT_BYTES = 4
_IS_VALUE, _HAS_VALUE, _IS_FAR = 1 << 31, 1 << 8, 1 << 9


def check_character_map(name: str, data: bytes) -> None:
    if not _is_sound(data):
        raise InputError(f"{name} is damaged: its map of characters cannot be read.")


def _is_sound(data: bytes) -> bool:
    size = int.from_bytes(data[:_UNIT_BYTES], "little")
    if size == 0 or size % _UNIT_BYTES or _UNIT_BYTES + size > len(data):
        return False
    replacements = data[_UNIT_BYTES + size :]
    try:
        replacements.decode()
    except UnicodeDecodeError:
        return False
    units = np.frombuffer(data, "<u4", size // _UNIT_BYTES, _UNIT_BYTES).astype(np.int64)
    is_node = units & _IS_VALUE == 0
    is_node[0] = True  # The root is followed whatever it is marked as.
    places, nodes = np.flatnonzero(is_node), units[is_node]
    bases = places ^ ((nodes >> 10) << np.where(nodes & _IS_FAR, 8, 0))
    if np.any(bases | 0xFF >= len(units)):  # A node's children lie at its base XOR a byte.
        return False
    starts = units[bases[nodes & _HAS_VALUE != 0]] & ~_IS_VALUE
    text = np.frombuffer(replacements + b"\0", np.uint8)
    if np.any(starts >= len(text)):
        return False
    is_inside_a_character = text[starts] & 0xC0 == 0x80
    return not is_inside_a_character.any()
