"""A SentencePiece file or processor, opened as a tokenizer of its own."""

import importlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from tokview.backends.driver import Driver
from tokview.backends.library_errors import failing_as
from tokview.backends.snapshot import ForeignFile
from tokview.core.errors import InputError
from tokview.core.files import read_bytes
from tokview.core.limits import check_token_lengths
from tokview.core.phrases import quote_all
from tokview.core.state import Added
from tokview.formats.assembly import Splitting, TokenizerParts, assemble
from tokview.formats.byte_level import make_split_step
from tokview.formats.scored_pieces import (
    Piece,
    PieceKind,
    Spacing,
    build_scored_bpe,
    build_unigram,
    map_characters,
)
from tokview.formats.sentencepiece_file import (
    BPE,
    UNIGRAM,
    check_character_map,
    is_all_text,
    parse_model,
)


def open_sentencepiece_file(path: Path) -> Driver:
    """Opens a SentencePiece file as a tokenizer."""
    return _open(read_bytes(path), str(path), path)


def open_sentencepiece_processor(processor: Any) -> Driver:
    """Opens a `SentencePieceProcessor` as a tokenizer."""
    return _open(processor.serialized_model_proto(), "SentencePiece", None)


def _checked_model(data: bytes, shown: str) -> Any:
    """Parses a model, and refuses one that is damaged. `shown` names it in errors."""
    try:
        importlib.import_module("google.protobuf")
        from sentencepiece import SentencePieceProcessor
    except ImportError:
        raise InputError(
            f"{shown} needs two more packages to be read: pip install sentencepiece protobuf."
        ) from None
    model = parse_model(data)
    # The normalizer's settings come last, so a file that is cut between two pieces lacks them.
    if model is None or not model.HasField("normalizer_spec"):
        raise InputError(f"{shown} is not a whole SentencePiece model. It may have been cut short.")
    check_token_lengths(shown, [piece.piece for piece in model.pieces])
    if character_map := model.normalizer_spec.precompiled_charsmap:
        check_character_map(shown, character_map)
    with failing_as(InputError, f"{shown} is damaged, and SentencePiece refuses it"):
        SentencePieceProcessor(model_proto=data)
    if not is_all_text(model):
        raise InputError(f"{shown} is damaged: one of its pieces is not UTF-8.")
    return model


def _open(data: bytes, name: str, path: Path | None) -> Driver:
    shown = path.name if path else "This processor"
    model = _checked_model(data, shown)
    trained = model.trainer_spec
    normalizing = model.normalizer_spec
    if trained.model_type not in (UNIGRAM, BPE):
        raise InputError(f"{shown} is a word or character model; tokview reads BPE and Unigram.")
    if trained.treat_whitespace_as_suffix or not normalizing.escape_whitespaces:
        raise InputError(f"{shown} does not mark a space before its word, as tokview needs.")
    pieces = [Piece(piece.piece, piece.score, piece.type) for piece in model.pieces]
    spacing = Spacing(
        normalizing.add_dummy_prefix,
        normalizing.remove_extra_whitespaces,
        normalizing.precompiled_charsmap,
    )
    build = build_scored_bpe if trained.model_type == BPE else build_unigram
    splitting = build(pieces, spacing)
    marker_kinds = (PieceKind.UNKNOWN, PieceKind.CONTROL)
    markers = {piece.text: id_ for id_, piece in enumerate(pieces) if piece.kind in marker_kinds}
    roles = {}
    for role in ("unk", "bos", "eos", "pad"):
        text = getattr(trained, f"{role}_piece")
        if text in markers:
            roles[f"{role}_token"] = markers[text]
    symbols = [piece.text for piece in pieces if piece.kind == PieceKind.USER_DEFINED]
    forms = zip(symbols, map_characters(spacing.character_map, symbols), strict=True)
    changed = [symbol for symbol, form in forms if symbol != form]
    doubt = f"here the normalizer changes its own symbols {quote_all(changed)}" if changed else None
    parts = TokenizerParts(
        name=name,
        source=ForeignFile("SentencePiece", path, doubt),
        splitting=_with_own_symbols(splitting, symbols),
        added={id_: Added(text) for text, id_ in markers.items()},
        roles=roles,
    )
    return assemble(parts)


def _with_own_symbols(splitting: Splitting, symbols: list[str]) -> Splitting:
    """Makes the pre-tokenizer cut out the user-defined symbols, so that they stay whole.

    As added tokens they would each start a new text, which gets a space in front.
    """
    if not symbols:
        return splitting
    longest_first = sorted(symbols, key=len, reverse=True)
    pattern = "|".join(map(_escape, longest_first))
    table = splitting.table
    if table.kind == "BPE":
        table = replace(table, options={**table.options, "ignore_merges": True})
    return replace(splitting, table=table, pre_tokenizers=[make_split_step(pattern)])


def _escape(text: str) -> str:
    """Writes a text as a regex of its code points, in the dialect of the tokenizers library."""
    return "".join(rf"\x{{{ord(char):x}}}" for char in text)
