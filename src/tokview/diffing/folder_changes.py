"""Differences between two folders that loading them hides, and that other runtimes obey."""

import filecmp
from collections.abc import Iterator
from pathlib import Path

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import TokviewError
from tokview.core.file_names import PROCESSOR_TEMPLATE, TOKENIZER_FILE
from tokview.core.files import read_json_or_empty
from tokview.diffing.change import Change
from tokview.diffing.diff import Diff
from tokview.diffing.differences import diff_snapshots
from tokview.formats import sentencepiece_file
from tokview.formats.hf import reloading
from tokview.formats.hf.origin import is_hub_cache
from tokview.formats.hf.side_files import read_content_lines
from tokview.formats.hf.tokenizer_file import read_file_backend

_VOCABULARY_COPIES = ("vocab.json", "vocab.txt", "merges.txt")


def find_file_changes(loaded: Diff, a: Path, b: Path, like: Snapshot) -> list[Change]:
    """Finds the differences of two folders that `loaded`, their tokenizers' diff, does not show."""
    changes = []
    if not is_hub_cache(b):  # The cache has only the files that were asked for.
        for name in (TOKENIZER_FILE, *sentencepiece_file.NAMES):
            if (a / name).is_file() and not (b / name).is_file():
                changes.append(Change("files", name, "present", "missing"))
    if _are_different(a / TOKENIZER_FILE, b / TOKENIZER_FILE):
        changes += _compare_tokenizer_files(loaded, a / TOKENIZER_FILE, b / TOKENIZER_FILE, like)
    if loaded.verdict != "incompatible":  # Otherwise no copy of the vocabulary can agree.
        for name in sentencepiece_file.NAMES:
            if _are_different(a / name, b / name):
                changes += _compare_sentencepiece_files(a / name, b / name)
    if loaded.verdict in ("identical", "same-ids"):
        for name in dict.fromkeys((*_VOCABULARY_COPIES, *like.class_files)):
            is_comparable = name not in sentencepiece_file.NAMES and _are_different(
                a / name, b / name
            )
            if is_comparable and _read_content(a / name) != _read_content(b / name):
                changes.append(Change("files", name, "its content", "other content"))
    if _are_different(a / PROCESSOR_TEMPLATE, b / PROCESSOR_TEMPLATE):
        old = read_json_or_empty(a / PROCESSOR_TEMPLATE).get("chat_template")
        new = read_json_or_empty(b / PROCESSOR_TEMPLATE).get("chat_template")
        if old != new:
            changes.append(Change("files", PROCESSOR_TEMPLATE, old, new))
    return changes


def _read_content(path: Path) -> object:
    """Reads a file without what writers differ in: spacing, the order of keys, a version line."""
    if path.suffix == ".json":
        return read_json_or_empty(path)
    return read_content_lines(path)


def _are_different(a: Path, b: Path) -> bool:
    """Tells whether both files exist, and differ in any byte."""
    return a.is_file() and b.is_file() and not filecmp.cmp(a, b, shallow=False)


def _compare_tokenizer_files(loaded: Diff, a: Path, b: Path, like: Snapshot) -> Iterator[Change]:
    """Loads each tokenizer.json by itself, and finds the differences that `loaded` lacks."""
    try:
        old = reloading.reload_file(a, like)
        new = reloading.reload_file(b, like)
        leftovers = [read_file_backend(path)[1:] for path in (a, b)]  # Truncation and padding.
    except TokviewError:
        yield Change("files", TOKENIZER_FILE, "differs", "and cannot be loaded alone")
        return
    shown = {(change.area, change.subject) for change in loaded}
    for area, subject, before, after in diff_snapshots(old, new, probes=False):
        if (area, subject) in shown:
            continue
        # Unrelated vocabularies are matched by their spelling, which a file alone may not tell.
        if area == "pipeline" or loaded.verdict != "incompatible":
            name = subject if area == "pipeline" else f"{subject!r} ({area})"
            yield Change("files", f"{TOKENIZER_FILE} {name}", before, after)
    for name, before, after in zip(("truncation", "padding"), *leftovers, strict=True):
        if before != after:
            yield Change("files", f"{TOKENIZER_FILE} {name}", before, after)


def _compare_sentencepiece_files(a: Path, b: Path) -> Iterator[Change]:
    old, new = map(sentencepiece_file.read_model, (a, b))
    if old is None or new is None or old.pieces != new.pieces:
        yield Change("files", a.name, "its pieces", "other pieces")
    elif old.normalizer_spec != new.normalizer_spec:
        yield Change("files", a.name, "its normalizer", "another normalizer")
