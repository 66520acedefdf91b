"""Checks SentencePiece's compiled map of characters, which the tokenizers library believes.

A damaged one may load, and panic only at the character that it has wrong. The map is the size of
a trie, that trie as a double array of 32-bit units, and the replacements as UTF-8.
"""

import numpy as np

from tokview.core.errors import InputError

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
