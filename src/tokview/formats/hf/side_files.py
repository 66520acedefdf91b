"""The files beside a tokenizer.json that hold its vocabulary again, or data for its class."""

import filecmp
import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from tokview.backends.library_errors import failing_as
from tokview.backends.rust_vocabulary import RustVocabulary
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import SaveError
from tokview.core.file_names import ADDED_TOKENS_FILE, CONFIG_FILE
from tokview.core.files import is_lfs_pointer, json_object
from tokview.core.state import State
from tokview.formats import sentencepiece_file
from tokview.formats.hf.origin import holds_vocabulary, origin_file, origin_folder

_MODEL_FILES = {"BPE": ("vocab.json", "merges.txt"), "WordPiece": ("vocab.txt",)}
_ALL_MODEL_FILES = {name for names in _MODEL_FILES.values() for name in names}
#: llama.cpp's converter reads this one whatever the class.
_ALWAYS_READ = "tokenizer.model"
_OTHER_COPIES = (*sentencepiece_file.NAMES, "tokenizer.model.v*", "tekken.json", "*.tiktoken")


def write_side_files(snapshot: Snapshot, stage: Path, destination: Path) -> list[str]:
    """For a Rust-backed tokenizer, whose `save_pretrained` leaves most of them out."""
    _write_model_files(snapshot, stage, destination)
    notes: list[str] = []
    for name in dict.fromkeys((*sentencepiece_file.NAMES, *snapshot.class_files)):
        if name.endswith(".model"):
            notes += _write_sentencepiece(snapshot, name, stage, destination)
        elif name in _ALL_MODEL_FILES or (stage / name).exists():
            continue
        elif found := origin_file(snapshot, name):
            shutil.copyfile(found, stage / name)
    return notes


def list_tokens_for_converters(state: State, stage: Path) -> None:
    """Beside a tokenizer.model, llama.cpp reads added tokens from the config or added_tokens.json.

    It turns each token of that file into text that is printed, so control pieces stay out of it.
    """
    if "added_tokens_decoder" in json_object(stage / CONFIG_FILE):
        return
    if model := sentencepiece_file.read_model(stage / _ALWAYS_READ):
        control = sentencepiece_file.control_pieces(model)
        ids = {text: id_ for text, id_ in state.added_ids.items() if text not in control}
        if ids:
            content = json.dumps(ids, indent=2, ensure_ascii=False)
            (stage / ADDED_TOKENS_FILE).write_text(content + "\n", encoding="utf-8")


def copy_class_files(snapshot: Snapshot, stage: Path) -> None:
    """For a pure-Python tokenizer, whose own vocabulary no edit changes."""
    for name in snapshot.class_files:
        if found := origin_file(snapshot, name):
            shutil.copyfile(found, stage / name)


def _write_model_files(snapshot: Snapshot, stage: Path, destination: Path) -> None:
    base = snapshot.state.base
    assert isinstance(base, RustVocabulary)
    names = _MODEL_FILES.get(base.kind, ())
    folders = filter(None, (destination, origin_folder(snapshot)))
    holder = next((f for f in folders if any((f / name).exists() for name in names)), None)
    if not (names and (holder or _is_refitted(snapshot)) and base.is_dense()):
        return
    is_read = names[0] in snapshot.class_files
    if is_read or (holder and holds_vocabulary(holder / names[0], snapshot.state)):
        with failing_as(SaveError, f"Nothing was saved to {destination}"):
            base.model.save(str(stage))


def _write_sentencepiece(
    snapshot: Snapshot, name: str, stage: Path, destination: Path
) -> Iterator[str]:
    state, staged, present = snapshot.state, stage / name, destination / name
    staged.unlink(missing_ok=True)  # transformers copies it from a path that may now be another's.
    theirs = origin_file(snapshot, name)
    if present.exists() and name not in (_ALWAYS_READ, *snapshot.class_files):
        theirs = None  # No loader reads the one that is there, so it is not ours to replace.
    for path in dict.fromkeys(filter(None, (theirs, present))):
        model = sentencepiece_file.read_model(path)
        renames = sentencepiece_file.renames_to_match(model, state) if model else None
        if renames is not None and sentencepiece_file.lacks_tokens(model, state):
            yield _has_old_vocabulary(name)
            return
        if renames:
            staged.write_bytes(sentencepiece_file.renamed_bytes(model, renames))
            return
        if renames is not None:
            shutil.copyfile(path, staged)
            return
        if path is theirs and model is None:
            yield from _carry_unread(snapshot, theirs, staged)
            if staged.exists():
                return
    if theirs is None and Path(str(snapshot.attributes.get("vocab_file"))).name == name:
        yield (
            f"{name} is no longer where the tokenizer was loaded from, so it was not saved. "
            "Only slow tokenizers and some converters need it."
        )


def _carry_unread(snapshot: Snapshot, path: Path, staged: Path) -> Iterator[str]:
    if is_lfs_pointer(path):
        yield f"{path.name} is only a Git LFS pointer, so it was not saved. Run `git lfs pull`."
    elif _is_refitted(snapshot):
        yield _has_old_vocabulary(path.name)
    elif _is_renamed(snapshot):
        yield (
            f"{path.name} still has the old token names and was left out. With the protobuf "
            "package installed, tokview rewrites a SentencePiece file instead."
        )
    else:
        shutil.copyfile(path, staged)


def _has_old_vocabulary(name: str) -> str:
    return (
        f"{name} lacks the learned tokens, so it was left out. Only slow tokenizers and some "
        "converters need it."
    )


def _is_refitted(snapshot: Snapshot) -> bool:
    """Whether it was grown or pruned."""
    return len(snapshot.state.base.versions) > 1


def _is_renamed(snapshot: Snapshot) -> bool:
    return snapshot.state.base.origin is not snapshot.state.base


def is_earlier_version(snapshot: Snapshot, present: Path, staged: Path) -> bool:
    """Whether writing `staged` over `present` loses nothing but what the edits have changed."""
    if filecmp.cmp(present, staged, shallow=False) or holds_vocabulary(present, snapshot.state):
        return True
    if present.suffix == ".model" and (model := sentencepiece_file.read_model(present)):
        return sentencepiece_file.renames_to_match(model, snapshot.state) is not None
    if present.name == "merges.txt":
        theirs, ours = content_lines(present), content_lines(staged)
        return theirs == (ours[: len(theirs)] if theirs and _is_refitted(snapshot) else ours)
    return bool(content := json_object(present)) and content == json_object(staged)


def content_lines(path: Path) -> list[bytes]:
    """Without the line in which a merges.txt names its version."""
    return [line for line in path.read_bytes().splitlines() if not line.startswith(b"#version")]


def stale_side_files(snapshot: Snapshot, stage: Path, destination: Path) -> list[str]:
    """Those in `destination` that are not rewritten, and would give a loader another tokenizer."""
    names = dict.fromkeys((_ALWAYS_READ, *snapshot.class_files))
    left = [
        name for name in names if (destination / name).is_file() and not (stage / name).exists()
    ]
    stale = [name for name in left if _is_stale(snapshot, destination / name)]
    if _is_refitted(snapshot):  # Then other programs' copies of the vocabulary are outdated too.
        copies = (path for pattern in _OTHER_COPIES for path in destination.glob(pattern))
        stale += sorted(p.name for p in copies if p.is_file() and not (stage / p.name).exists())
    return list(dict.fromkeys(stale))


def _is_stale(snapshot: Snapshot, path: Path) -> bool:
    if path.suffix == ".model" and (model := sentencepiece_file.read_model(path)):
        is_same = sentencepiece_file.renames_to_match(model, snapshot.state) == {}
        return not is_same or sentencepiece_file.lacks_tokens(model, snapshot.state)
    if is_lfs_pointer(path):
        return False
    origin = origin_folder(snapshot)
    if origin and (origin / path.name).exists():
        return snapshot.state.pipeline is not None and _is_renamed(snapshot)
    return origin is not None and path.name in snapshot.class_files
