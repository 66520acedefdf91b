"""Finds the folder that a tokenizer was loaded from. Nothing here touches the network.

transformers keeps only a name. It may be relative to a directory that has been left, and it omits
the subfolder. So a folder counts only if it holds this tokenizer's vocabulary.
"""

import re
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from huggingface_hub import constants

from tokview.backends.snapshot import Snapshot
from tokview.core.file_names import CONFIG_FILE, TOKENIZER_FILE
from tokview.core.state import State
from tokview.core.vocabulary import Vocabulary
from tokview.formats.example import FOLDER as EXAMPLE_FOLDER
from tokview.formats.hf.tokenizer_file import read_listed_tokens

_SAMPLES = 200
#: A class may rename or append a few tokens while it loads.
_LEAST_AGREEMENT = 0.9


def find_origin_folder(snapshot: Snapshot) -> Path | None:
    """Finds a folder that holds this tokenizer's vocabulary and side files.

    None proves nothing about any file: the folder may only have moved.
    """
    folders = _possible_origins(snapshot)
    return folders[0] if folders else None


def find_sure_origin(snapshot: Snapshot) -> Path | None:
    """Finds the very folder that it was loaded from. None if several could be it.

    Subfolders with one vocabulary have the same side files, but may have other settings.
    """
    folders = _possible_origins(snapshot)
    return folders[0] if len(folders) == 1 else None


def find_writable_origin(snapshot: Snapshot) -> Path | None:
    """Finds the folder to offer for a save: never the hub's cache or the package's example."""
    opened = snapshot.places[0] if snapshot.places else None
    folder: Path | None
    if opened and opened.name == TOKENIZER_FILE and opened.is_file():
        folder = opened.parent
    else:
        folder = find_sure_origin(snapshot)
    if folder is None or is_hub_cache(folder) or folder == EXAMPLE_FOLDER:
        return None
    return folder


def _possible_origins(snapshot: Snapshot) -> list[Path]:
    """Finds the first of its places that has its vocabulary, or those subfolders that do."""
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


def find_origin_file(snapshot: Snapshot, name: str) -> Path | None:
    """Finds one of the files that a tokenizer was loaded from, by its standard name."""
    source = snapshot.foreign_file
    if source and source.format == "SentencePiece" and name == "tokenizer.model":
        return source.path if source.path and source.path.is_file() else None
    if name == TOKENIZER_FILE and snapshot.places and snapshot.places[0].is_file():
        return snapshot.places[0]  # It was opened alone, and may have any name.
    folder = find_origin_folder(snapshot)
    return folder / name if folder and (folder / name).is_file() else None


def holds_vocabulary(path: Path, state: State) -> bool:
    """Tells whether a tokenizer.json, vocab.json or vocab.txt has these tokens, edits aside."""
    try:
        status = path.stat()
        size, sample = _sample(path, (status.st_mtime_ns, status.st_size))
    except (OSError, ValueError, TypeError, LookupError):
        return False
    ordinary = {id_: text for id_, text in sample.items() if id_ not in state.added}
    return any(_agrees(base, size, ordinary) for base in state.base.versions)


def _agrees(base: Vocabulary, size: int, sample: dict[int, str]) -> bool:
    """Tells whether a file of `size` tokens, of which this is a sample, holds nearly `base`."""
    agreeing = [id_ for id_, text in sample.items() if base.token(id_) == text]
    is_whole = size >= _LEAST_AGREEMENT * base.size
    return is_whole and len(agreeing) >= _LEAST_AGREEMENT * len(sample)


@lru_cache(maxsize=16)
def _sample(path: Path, _version: tuple[int, int]) -> tuple[int, dict[int, str]]:
    """Counts a file's tokens and samples them. `_version` is only a key for the cache."""
    tokens = read_listed_tokens(path)
    return len(tokens), dict(tokens[:: max(1, len(tokens) // _SAMPLES)])


def is_hub_cache(folder: Path) -> bool:
    """Tells whether a folder is inside the hub's cache, or inside another that is built like it."""
    if folder.is_relative_to(Path(constants.HF_HUB_CACHE).resolve()):
        return True
    return any(
        re.match(r"(models|datasets|spaces)--", repo) and inner in ("snapshots", "blobs")
        for repo, inner in pairwise(folder.parts)
    )
