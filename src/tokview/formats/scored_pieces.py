"""SentencePiece's two models, as its own files and GGUF files describe them."""

import base64
import json
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from tokview.backends.library_errors import failing_as
from tokview.backends.stages import normalize_texts
from tokview.core.errors import InputError
from tokview.core.piece_table import Merge, PieceTable
from tokview.core.pipeline import Pipeline
from tokview.formats.assembly import Splitting, Step, find_implied_merges

SPACE = "▁"


class PieceKind(IntEnum):
    """The type of a piece. Both formats number the types alike."""

    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6


class Piece(NamedTuple):
    """One token of a SentencePiece model."""

    text: str
    score: float
    kind: int


class Spacing(NamedTuple):
    """What SentencePiece does to a text before it splits it."""

    adds_prefix: bool
    collapses_spaces: bool = False
    #: SentencePiece's compiled table of character replacements.
    character_map: bytes = b""


def build_scored_bpe(pieces: Sequence[Piece], spacing: Spacing) -> Splitting:
    """Builds SentencePiece's BPE, whose merges follow from the scores."""
    options: dict[str, object] = {"byte_fallback": _has_bytes(pieces), "fuse_unk": True}
    if (unknown := _unknown_id(pieces)) is not None:
        options["unk_token"] = pieces[unknown].text
    tokens = {id_: piece.text for id_, piece in enumerate(pieces)}
    return _with_spaces(PieceTable("BPE", tokens, _merges(pieces), {}, options), spacing)


def build_unigram(pieces: Sequence[Piece], spacing: Spacing) -> Splitting:
    """Builds SentencePiece's Unigram.

    The library's model may choose any token, so those that must never match score lowest.
    """
    ordinary = [piece.score for piece in pieces if piece.kind == PieceKind.NORMAL]
    lowest = min(ordinary, default=0.0)
    usable = (PieceKind.NORMAL, PieceKind.USER_DEFINED)
    scores = {
        id_: piece.score if piece.kind in usable else lowest for id_, piece in enumerate(pieces)
    }
    options: dict[str, object] = {"byte_fallback": _has_bytes(pieces)}
    if (unknown := _unknown_id(pieces)) is not None:
        options["unk_id"] = unknown
    tokens = {id_: piece.text for id_, piece in enumerate(pieces)}
    return _with_spaces(PieceTable("Unigram", tokens, [], scores, options), spacing)


def _has_bytes(pieces: Sequence[Piece]) -> bool:
    return any(piece.kind == PieceKind.BYTE for piece in pieces)


def _unknown_id(pieces: Sequence[Piece]) -> int | None:
    return next((id_ for id_, piece in enumerate(pieces) if piece.kind == PieceKind.UNKNOWN), None)


def _merges(pieces: Sequence[Piece]) -> list[Merge]:
    """Lists the merges that the pieces imply, the best score first.

    Of equal scores SentencePiece joins the leftmost pair, which in a run is the longest.
    """
    scores = {piece.text: piece.score for piece in pieces if piece.kind == PieceKind.NORMAL}
    found = [
        (-scores[text], -len(left), left, right)
        for text, left, right in find_implied_merges(scores)
    ]
    found.sort(key=lambda merge: merge[:2])
    return [(left, right) for _, _, left, right in found]


def make_replace_step(old: str, new: str, kind: str = "String") -> Step:
    """Writes the step that replaces a "String", or a "Regex", with `new`."""
    return {"type": "Replace", "pattern": {kind: old}, "content": new}


def make_space_decoders(*, strips_prefix: bool) -> list[Step]:
    """Writes the steps that turn SentencePiece's tokens back into text."""
    strip = {"type": "Strip", "content": " ", "start": 1, "stop": 0}
    steps = [make_replace_step(SPACE, " "), {"type": "ByteFallback"}, {"type": "Fuse"}]
    return [*steps, strip] if strips_prefix else steps


def _map_step(character_map: bytes) -> Step:
    return {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(character_map).decode()}


def map_characters(character_map: bytes, texts: list[str]) -> list[str]:
    """Passes texts through SentencePiece's table of character replacements, if there is one."""
    pipeline = Pipeline(json.dumps(_map_step(character_map))) if character_map else None
    with failing_as(InputError, "The tokenizer's map of characters is damaged"):
        return normalize_texts(pipeline, texts)


def _with_spaces(table: PieceTable, spacing: Spacing) -> Splitting:
    """Puts SentencePiece's normalizers and decoders around a model."""
    steps: list[Step] = []
    if spacing.character_map:
        # The library maps one character and its accent at a time, and would drop a second accent.
        if map_characters(spacing.character_map, ["e\u0301"]) == ["é"]:
            steps.append({"type": "NFC"})
        steps.append(_map_step(spacing.character_map))
    if spacing.collapses_spaces:
        steps.append(make_replace_step(rf"\A +|(?<= ) +(?=[^ ])|[ {SPACE}]+\z", "", "Regex"))
    if spacing.adds_prefix:
        steps.append({"type": "Prepend", "prepend": SPACE})
    decoders = make_space_decoders(strips_prefix=spacing.adds_prefix)
    return Splitting(table, [*steps, make_replace_step(" ", SPACE)], (), decoders)
