"""Finds the folder that a tokenizer was loaded from. Nothing here touches the network.

transformers keeps only a name. It may be relative to a directory that has been left, and it omits
the subfolder. So a folder counts only if it holds this tokenizer's vocabulary.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from huggingface_hub import try_to_load_from_cache

from tokview.hf.snapshot import Snapshot
from tokview.hf.source import CONFIG_FILE, TOKENIZER_FILE
from tokview.hf.state import State

_SAMPLES = 200
#: A class may rename or append a few tokens while it loads.
_LEAST_AGREEMENT = 0.9
_VOCABULARY_KEY = re.compile(r'"vocab"\s*:\s*(?=[\[{])')


def likely_places(attributes: Mapping[str, Any], known: Path | None) -> tuple[Path, ...]:
    if known:
        return (known,)
    # The paths that some classes keep know about subfolders and revisions; the name does not.
    kept = {**attributes.get("init_kwargs", {}), **attributes}
    files = [path for key, path in kept.items() if key.endswith("_file") and isinstance(path, str)]
    places = [Path(file).parent for file in files]
    if name := str(attributes.get("name_or_path") or ""):
        places += [Path(name), *_cached_snapshot(name)]
    with suppress(OSError):  # The working directory may be gone.
        places = [place.absolute() for place in places]
    return tuple(dict.fromkeys(places))


def _cached_snapshot(name: str) -> Iterator[Path]:
    if re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name) and not Path(name).exists():
        for file in (CONFIG_FILE, TOKENIZER_FILE):
            with suppress(ValueError):
                if isinstance(cached := try_to_load_from_cache(name, file), str):
                    yield Path(cached).parent


def origin_folder(snapshot: Snapshot) -> Path | None:
    """None proves nothing about any file: the folder may only have moved."""
    return next(iter(_possible_origins(snapshot)), None)


def sure_origin_folder(snapshot: Snapshot) -> Path | None:
    """Subfolders with one vocabulary have the same side files, but may have other settings."""
    folders = _possible_origins(snapshot)
    return folders[0] if len(folders) == 1 else None


def _possible_origins(snapshot: Snapshot) -> list[Path]:
    for place in snapshot.places:
        with suppress(OSError):
            if _may_be_origin(snapshot, place):
                return [place]
            inner = sorted(path.parent for path in place.glob(f"*/{CONFIG_FILE}"))
            if found := [folder for folder in inner if _may_be_origin(snapshot, folder)]:
                return found
    return []


def _may_be_origin(snapshot: Snapshot, folder: Path) -> bool:
    if (folder / TOKENIZER_FILE).is_file():
        return holds_vocabulary(folder / TOKENIZER_FILE, snapshot.state)
    names = snapshot.class_files or [CONFIG_FILE]
    return any((folder / name).is_file() for name in names)


def source_file(snapshot: Snapshot, name: str) -> Path | None:
    if name == TOKENIZER_FILE and snapshot.places and snapshot.places[0].is_file():
        return snapshot.places[0]  # It was opened alone, and may have any name.
    folder = origin_folder(snapshot)
    return folder / name if folder and (folder / name).is_file() else None


def holds_vocabulary(path: Path, state: State) -> bool:
    """Whether a tokenizer.json, vocab.json or vocab.txt has these tokens, edits aside."""
    try:
        status = path.stat()
        size, sample = _sample(path, (status.st_mtime_ns, status.st_size))
    except (OSError, ValueError, TypeError, LookupError):
        return False
    base = state.base.origin
    agreeing = [base.token(id_) == text for id_, text in sample.items() if id_ not in state.added]
    is_whole = size >= _LEAST_AGREEMENT * base.size
    return is_whole and sum(agreeing) >= _LEAST_AGREEMENT * len(agreeing)


@lru_cache(maxsize=16)
def _sample(path: Path, _version: tuple[int, int]) -> tuple[int, dict[int, str]]:
    tokens = _tokens_by_id(path)
    return len(tokens), dict(tokens[:: max(1, len(tokens) // _SAMPLES)])


def _tokens_by_id(path: Path) -> list[tuple[int, str]]:
    text = path.read_text(encoding="utf-8-sig")
    if path.suffix == ".txt":
        return list(enumerate(text.removesuffix("\n").split("\n")))
    # Decoding from the key on spares the merges, which are most of a tokenizer.json.
    key = _VOCABULARY_KEY.search(text) if path.name == TOKENIZER_FILE else None
    vocabulary = json.JSONDecoder().raw_decode(text, key.end())[0] if key else json.loads(text)
    if isinstance(vocabulary, dict):
        return [(int(id_), token) for token, id_ in vocabulary.items()]
    return [(id_, entry[0]) for id_, entry in enumerate(vocabulary)]
