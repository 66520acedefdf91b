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
from tokview.core.files import json_object, read_bytes
from tokview.core.limits import (
    LONG_TOKEN_CHARS,
    MAX_LONG_TOKENS_TO_CONVERT,
    MAX_TOKEN_ID,
    MAX_TOKENS_PER_EDIT,
    check_limit,
    check_token_lengths,
    check_unicode,
    check_unigram_size,
)
from tokview.formats.assembly import implied_merges
from tokview.formats.hf.tokenizer_file import check_tokenizer_file, read_without_merges
from tokview.formats.sentencepiece_file import BPE, check_character_map, is_all_text, parse_model
from tokview.formats.tiktoken_file import RANK_LINE

_CONFIG_FILES = (CONFIG_FILE, SPECIAL_TOKENS_FILE)
#: The classes of T5, Pegasus and M2M-100 make up this many tokens.
_TOKEN_COUNTS = ("extra_ids", "offset", "num_madeup_words")


def screen_folder(folder: Path, vocabulary_files: Iterable[Path]) -> None:
    """The other vocabulary files are read only where there is no tokenizer.json."""
    for name in _CONFIG_FILES:
        config = json_object(folder / name)
        tokens = [value for key, value in config.items() if "_token" in key]
        check_token_lengths(name, list(_texts_in(tokens)))
        for template in _texts_in(config.get("chat_template")):
            check_unicode(f"{name}: the chat template", template)
        for key in _TOKEN_COUNTS:
            if isinstance(config.get(key), int):
                check_limit(f"{key} in {name}", config[key], MAX_TOKENS_PER_EDIT)
    _screen_ids(ADDED_TOKENS_FILE, json_object(folder / ADDED_TOKENS_FILE))
    if (folder / TOKENIZER_FILE).is_file():
        check_tokenizer_file(TOKENIZER_FILE, read_without_merges(folder / TOKENIZER_FILE))
        return
    for path in filter(Path.is_file, vocabulary_files):
        _screen_vocabulary(path)


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)


def _screen_ids(name: str, ids: dict[str, Any]) -> None:
    check_token_lengths(name, ids)
    numbers = (id_ for id_ in ids.values() if isinstance(id_, int))
    check_limit("The largest token id", max(numbers, default=0), MAX_TOKEN_ID)


def _screen_vocabulary(path: Path) -> None:
    data = read_bytes(path)
    if path.suffix == ".json":
        content = json_object(path)
        if isinstance(content.get("vocab"), list):  # Tekken's.
            rows = (row for row in content["vocab"] if isinstance(row, dict))
            _screen_ranks(path.name, (str(row.get("token_bytes")) for row in rows))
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
    """transformers works out the merges by trying every cut of every token."""
    check_token_lengths(name, tokens)
    check_limit(
        f"The number of tokens of over {LONG_TOKEN_CHARS:,} characters in {name}",
        sum(len(token) > LONG_TOKEN_CHARS for token in tokens),
        MAX_LONG_TOKENS_TO_CONVERT,
    )
    for _ in implied_merges(tokens):  # It refuses too many.
        pass
