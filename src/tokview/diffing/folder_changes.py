"""Differences between two folders that loading them hides, and that other runtimes obey."""

import filecmp
from collections.abc import Iterator
from pathlib import Path

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import TokviewError
from tokview.core.file_names import PROCESSOR_TEMPLATE, TOKENIZER_FILE
from tokview.core.files import json_object
from tokview.diffing.change import Change
from tokview.diffing.diff import Diff
from tokview.diffing.differences import differences
from tokview.formats import sentencepiece_file
from tokview.formats.hf import reloading
from tokview.formats.hf.origin import is_hub_cache
from tokview.formats.hf.side_files import content_lines
from tokview.formats.hf.tokenizer_file import file_backend

_VOCABULARY_COPIES = ("vocab.json", "vocab.txt", "merges.txt")


def file_changes(loaded: Diff, a: Path, b: Path, like: Snapshot) -> list[Change]:
    """Those that `loaded`, the diff of the two loaded tokenizers, does not show."""
    readers_own = (TOKENIZER_FILE, *sentencepiece_file.NAMES)
    lost = [name for name in readers_own if (a / name).is_file() and not (b / name).is_file()]
    is_whole = not is_hub_cache(b)  # The cache has only the files that were asked for.
    changes = [Change("files", name, "present", "missing") for name in lost if is_whole]
    if _differ(a / TOKENIZER_FILE, b / TOKENIZER_FILE):
        changes += _in_tokenizer_file(loaded, a / TOKENIZER_FILE, b / TOKENIZER_FILE, like)
    if loaded.verdict != "incompatible":  # Otherwise no copy of the vocabulary can agree.
        for name in sentencepiece_file.NAMES:
            if _differ(a / name, b / name):
                changes += _in_sentencepiece_file(a / name, b / name)
    if loaded.verdict in ("identical", "same-ids"):
        for name in dict.fromkeys((*_VOCABULARY_COPIES, *like.class_files)):
            is_comparable = name not in sentencepiece_file.NAMES and _differ(a / name, b / name)
            if is_comparable and _content(a / name) != _content(b / name):
                changes.append(Change("files", name, "its content", "other content"))
    if _differ(a / PROCESSOR_TEMPLATE, b / PROCESSOR_TEMPLATE):
        old, new = (json_object(one / PROCESSOR_TEMPLATE).get("chat_template") for one in (a, b))
        if old != new:
            changes.append(Change("files", PROCESSOR_TEMPLATE, old, new))
    return changes


def _content(path: Path) -> object:
    """Without what differs between writers: spacing, the order of keys, a line with a version."""
    if path.suffix == ".json":
        return json_object(path)
    return content_lines(path)


def _differ(one: Path, other: Path) -> bool:
    return one.is_file() and other.is_file() and not filecmp.cmp(one, other, shallow=False)


def _in_tokenizer_file(loaded: Diff, a: Path, b: Path, like: Snapshot) -> Iterator[Change]:
    try:
        old, new = (reloading.reload_file(path, like) for path in (a, b))
        leftovers = [file_backend(path)[1:] for path in (a, b)]
    except TokviewError:
        yield Change("files", TOKENIZER_FILE, "differs", "and cannot be loaded alone")
        return
    shown = {(change.area, change.subject) for change in loaded}
    hidden = [c for c in differences(old, new, probes=False) if (c.area, c.subject) not in shown]
    for area, subject, before, after in hidden:
        # Unrelated vocabularies are matched by their spelling, which a file alone may not tell.
        if area == "pipeline" or loaded.verdict != "incompatible":
            name = subject if area == "pipeline" else f"{subject!r} ({area})"
            yield Change("files", f"{TOKENIZER_FILE} {name}", before, after)
    for name, before, after in zip(("truncation", "padding"), *leftovers, strict=True):
        if before != after:
            yield Change("files", f"{TOKENIZER_FILE} {name}", before, after)


def _in_sentencepiece_file(a: Path, b: Path) -> Iterator[Change]:
    old, new = map(sentencepiece_file.read_model, (a, b))
    if old is None or new is None or old.pieces != new.pieces:
        yield Change("files", a.name, "its pieces", "other pieces")
    elif old.normalizer_spec != new.normalizer_spec:
        yield Change("files", a.name, "its normalizer", "another normalizer")
