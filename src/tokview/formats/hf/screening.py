"""Refuses files that would crash or stall the libraries, before those are given them.

What is merely malformed is left for the library to refuse.
"""

import base64
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from tokview.core.errors import InputError
from tokview.core.file_names import (
    ADDED_TOKENS_FILE,
    CONFIG_FILE,
    SPECIAL_TOKENS_FILE,
    TOKENIZER_FILE,
)
from tokview.core.files import read_bytes, read_json_or_empty
from tokview.core.limits import (
    LONG_TOKEN_CHARS,
    MAX_LONG_TOKENS_TO_CONVERT,
    MAX_TOKENS_PER_EDIT,
    check_largest_id,
    check_limit,
    check_token_lengths,
    check_unicode,
    check_unigram_size,
)
from tokview.formats.assembly import check_implied_merges
from tokview.formats.hf.tokenizer_file import check_tokenizer_file, read_without_merges
from tokview.formats.sentencepiece_file import BPE, check_character_map, is_all_text, parse_model
from tokview.formats.tiktoken_file import RANK_LINE

_CONFIG_FILES = (CONFIG_FILE, SPECIAL_TOKENS_FILE)
#: The classes of T5, Pegasus and M2M-100 make up this many tokens.
_TOKEN_COUNTS = ("extra_ids", "offset", "num_madeup_words")


def screen_folder(folder: Path, vocabulary_files: Iterable[Path]) -> None:
    """Refuses a folder with a file that is past a limit, or damaged in a dangerous way.

    The `vocabulary_files` are read only where there is no tokenizer.json.
    """
    for name in _CONFIG_FILES:
        config = read_json_or_empty(folder / name)
        tokens = [value for key, value in config.items() if "_token" in key]
        check_token_lengths(name, list(_texts_in(tokens)))
        for template in _texts_in(config.get("chat_template")):
            check_unicode(f"{name}: the chat template", template)
        for key in _TOKEN_COUNTS:
            if isinstance(config.get(key), int):
                check_limit(f"{key} in {name}", config[key], MAX_TOKENS_PER_EDIT)
    _screen_ids(ADDED_TOKENS_FILE, read_json_or_empty(folder / ADDED_TOKENS_FILE))
    if (folder / TOKENIZER_FILE).is_file():
        check_tokenizer_file(TOKENIZER_FILE, read_without_merges(folder / TOKENIZER_FILE))
        return
    for path in vocabulary_files:
        if path.is_file():
            _screen_vocabulary(path)


def _texts_in(value: Any) -> Iterator[str]:
    """Yields every string in parsed JSON, except the keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for item in value.values():
            yield from _texts_in(item)
    elif isinstance(value, list):
        for item in value:
            yield from _texts_in(item)


def _screen_ids(name: str, ids: dict[str, Any]) -> None:
    check_token_lengths(name, ids)
    numbers = (id_ for id_ in ids.values() if isinstance(id_, int))
    check_largest_id(max(numbers, default=0))


def _screen_vocabulary(path: Path) -> None:
    """Screens a file as what it holds: JSON, a SentencePiece model, ranks, or a token a line."""
    data = read_bytes(path)
    if path.suffix == ".json":
        content = read_json_or_empty(path)
        if isinstance(content.get("vocab"), list):  # Tekken's.
            entries = (entry for entry in content["vocab"] if isinstance(entry, dict))
            _screen_ranks(path.name, (str(entry.get("token_bytes")) for entry in entries))
        else:
            _screen_ids(path.name, content)
    elif (model := parse_model(data)) is not None:
        _screen_sentencepiece(path.name, model)
    else:
        lines = data.decode(errors="replace").split("\n")
        if RANK_LINE.fullmatch(lines[0]):
            _screen_ranks(path.name, (line.strip().partition(" ")[0] for line in lines))
        else:
            check_token_lengths(path.name, [line.removesuffix("\r") for line in lines])


def _screen_sentencepiece(name: str, model: Any) -> None:
    pieces = [piece.piece for piece in model.pieces]
    if not is_all_text(model):
        raise InputError(f"{name} is damaged: one of its pieces is not UTF-8.")
    if character_map := model.normalizer_spec.precompiled_charsmap:
        check_character_map(name, character_map)
    if model.trainer_spec.model_type == BPE:
        _screen_for_conversion(name, set(pieces))
    else:
        check_token_lengths(name, pieces)
        check_unigram_size(name, pieces)


def _screen_ranks(name: str, encoded: Iterable[str]) -> None:
    tokens = set()
    for text in encoded:
        with suppress(ValueError):
            tokens.add(base64.b64decode(text).decode("latin-1"))
    _screen_for_conversion(name, tokens)


def _screen_for_conversion(name: str, tokens: set[str]) -> None:
    """Refuses tokens on which transformers would stall: it tries every cut of each for merges."""
    check_token_lengths(name, tokens)
    long_tokens = [token for token in tokens if len(token) > LONG_TOKEN_CHARS]
    check_limit(
        f"The number of tokens of over {LONG_TOKEN_CHARS:,} characters in {name}",
        len(long_tokens),
        MAX_LONG_TOKENS_TO_CONVERT,
    )
    check_implied_merges(tokens)
