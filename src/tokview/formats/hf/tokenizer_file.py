"""Reads a tokenizer.json."""

import base64
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from tokview.backends.driver import Driver
from tokview.backends.library_errors import failing_as, hide_panics
from tokview.backends.rust_driver import RustDriver
from tokview.backends.stages import EMPTY_MODEL, read_backend_pipeline
from tokview.backends.wrapping import wrap
from tokview.core.errors import InputError
from tokview.core.files import check_nesting, decode_utf8, parse_json_of_any_depth
from tokview.core.limits import (
    check_largest_id,
    check_token_lengths,
    check_unicode,
    check_unigram_size,
)
from tokview.core.pipeline import STAGES, Pipeline
from tokview.formats.sentencepiece_file import check_character_map

_KEY = re.compile(r'\s*[{,]\s*"(\w+)"\s*:\s*')
_VOCABULARY_KEY = re.compile(r'"vocab"\s*:\s*(?=[\[{])')
_FIRST_READ_CHARS = 1 << 16


def read_head(path: Path) -> dict[str, Any]:
    """Reads a tokenizer.json without its model, which is nearly all of the file and comes last."""
    decoder = json.JSONDecoder()
    head: dict[str, Any] = {}
    with path.open(encoding="utf-8-sig") as file:
        text = file.read(_FIRST_READ_CHARS)
        position = 0
        while True:
            if key := _KEY.match(text, position):
                if key[1] == "model" and all(stage in head for stage in STAGES):
                    return head
                with suppress(ValueError):  # The value may go on past what has been read.
                    value, position = decoder.raw_decode(text, key.end())
                    head[key[1]] = value
                    continue
            more = file.read(3 * len(text))
            if not more:
                head.pop("model", None)
                return head
            text += more


def read_file_backend(path: Path) -> tuple[Pipeline, Any, Any]:
    """Reads a tokenizer.json's stages, truncation and padding, as a backend reports them."""
    with hide_panics(), failing_as(InputError, f"Could not load {path}"):
        head = read_head(path)
        parts = {name: head.get(name) for name in (*STAGES, "truncation", "padding")}
        # Through the library, which fills in the defaults that an old file leaves out.
        backend = Tokenizer.from_str(json.dumps({**parts, "model": json.loads(EMPTY_MODEL)}))
        return read_backend_pipeline(backend), backend.truncation, backend.padding


def read_file_pipeline(path: Path) -> Pipeline:
    """Reads the stages of a tokenizer.json."""
    return read_file_backend(path)[0]


def read_file_tokens(path: Path) -> dict[int, str]:
    """Reads the tokens of a tokenizer.json by id. It is much quicker than loading the file."""
    with failing_as(InputError, f"Could not load {path}"):
        added = read_head(path).get("added_tokens") or ()
        return dict(read_listed_tokens(path)) | {token["id"]: token["content"] for token in added}


def read_file_scores(path: Path) -> dict[str, float]:
    """Reads the scores of a Unigram model, exactly as they are written."""
    with failing_as(InputError, f"Could not load {path}"):
        vocabulary = _vocabulary_in(path)
        return dict(vocabulary) if isinstance(vocabulary, list) else {}


def read_listed_tokens(path: Path) -> list[tuple[int, str]]:
    """Reads the ordinary tokens of a tokenizer.json, vocab.json or vocab.txt, with their ids."""
    if path.suffix == ".txt":
        return list(enumerate(path.read_text("utf-8-sig").removesuffix("\n").split("\n")))
    vocabulary = _vocabulary_in(path)
    if isinstance(vocabulary, dict):
        return [(int(id_), token) for token, id_ in vocabulary.items()]
    return [(id_, entry[0]) for id_, entry in enumerate(vocabulary)]


def _vocabulary_in(path: Path) -> Any:
    """Parses the vocabulary in a tokenizer.json, or a whole vocab.json."""
    text = path.read_text(encoding="utf-8-sig")
    # Decoding from the key on spares the merges, which are most of a tokenizer.json.
    key = _VOCABULARY_KEY.search(text) if path.name != "vocab.json" else None
    return json.JSONDecoder().raw_decode(text, key.end())[0] if key else json.loads(text)


def read_whole(path: Path) -> Any:
    """Parses a whole JSON file, without the size limit, which a large tokenizer.json exceeds."""
    return parse_json_of_any_depth(path.name, decode_utf8(path.name, path.read_bytes()))


def is_tokenizer_file(content: Any) -> bool:
    """Tells whether parsed JSON is a tokenizer.json."""
    return isinstance(content, dict) and isinstance(content.get("model"), dict)


def read_without_merges(path: Path) -> Any:
    """Parses a tokenizer.json with only the vocabulary for its model.

    That is much quicker than `read_whole`, where the file is as the library writes it.
    """
    try:
        return {**read_head(path), "model": {"vocab": _vocabulary_in(path)}}
    except (ValueError, RecursionError):
        return read_whole(path)


def check_tokenizer_file(name: str, content: Any) -> None:
    """Refuses what is past a limit, and damage that a class may load without noticing."""
    if not is_tokenizer_file(content):
        return
    vocabulary = content["model"].get("vocab")
    added = content.get("added_tokens") or []
    if not (isinstance(added, list) and all(map(_is_added_token, added))):
        raise InputError(f"{name} is damaged: each of its added_tokens needs an id and a content.")
    texts = [token["content"] for token in added]
    ids = [token["id"] for token in added]
    check_unicode(f"{name}: the text of the added tokens", "".join(texts))
    if isinstance(vocabulary, dict):
        texts += vocabulary.keys()
        ids += vocabulary.values()
    elif isinstance(vocabulary, list):
        entries = (entry for entry in vocabulary if isinstance(entry, list) and entry)
        pieces = [entry[0] for entry in entries if isinstance(entry[0], str)]
        check_unigram_size(name, pieces)
        texts += pieces
    check_token_lengths(name, texts)
    largest = max((id_ for id_ in ids if isinstance(id_, int)), default=0)
    check_largest_id(largest)
    _check_normalizer(name, check_nesting(name, content.get("normalizer")))


def _is_added_token(entry: Any) -> bool:
    if not isinstance(entry, dict):
        return False
    return isinstance(entry.get("id"), int) and isinstance(entry.get("content"), str)


def _check_normalizer(name: str, step: Any) -> None:
    """Refuses a damaged map of characters anywhere in a normalizer."""
    if not isinstance(step, dict):
        return
    children = step.get("normalizers")
    if isinstance(children, list):
        for child in children:
            _check_normalizer(name, child)
    if step.get("type") == "Precompiled":
        try:
            data = base64.b64decode(step.get("precompiled_charsmap", ""), validate=True)
        except (TypeError, ValueError):
            data = b""
        check_character_map(name, data)


def open_tokenizer_file(path: Path, content: dict[str, Any]) -> Driver:
    """Opens a tokenizer.json alone, as a generic tokenizer with no roles."""
    check_tokenizer_file(path.name, content)
    with hide_panics(), failing_as(InputError, f"Could not load {path}"):
        backend = Tokenizer.from_str(json.dumps(content))
        if backend.truncation:  # Loading does not try whether its stride fits.
            backend.enable_truncation(**backend.truncation)
    tok = wrap(backend)
    tok.name_or_path = str(path)
    return RustDriver(tok)
