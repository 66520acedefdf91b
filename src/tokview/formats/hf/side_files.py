"""The files beside a tokenizer.json that hold its vocabulary again, or data for its class."""

import filecmp
import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from tokview.backends.library_errors import failing_as
from tokview.backends.rust_vocabulary import RustVocabulary
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import SaveError
from tokview.core.file_names import ADDED_TOKENS_FILE, CONFIG_FILE, find_matching
from tokview.core.files import is_lfs_pointer, read_json_or_empty
from tokview.core.state import State
from tokview.formats import sentencepiece_file
from tokview.formats.hf.origin import find_origin_file, find_origin_folder, holds_vocabulary

_MODEL_FILES = {"BPE": ("vocab.json", "merges.txt"), "WordPiece": ("vocab.txt",)}
_ALL_MODEL_FILES = {*_MODEL_FILES["BPE"], *_MODEL_FILES["WordPiece"]}
#: llama.cpp's converter reads this one whatever the class.
_ALWAYS_READ = "tokenizer.model"
_OTHER_COPIES = (*sentencepiece_file.NAMES, "tokenizer.model.v*", "tekken.json", "*.tiktoken")


def write_side_files(snapshot: Snapshot, stage: Path, destination: Path) -> list[str]:
    """Writes a Rust-backed tokenizer's side files, and gives notes on those left out.

    Its `save_pretrained` writes few of them.
    """
    _write_model_files(snapshot, stage, destination)
    notes: list[str] = []
    for name in dict.fromkeys((*sentencepiece_file.NAMES, *snapshot.class_files)):
        if name.endswith(".model"):
            notes += _write_sentencepiece(snapshot, name, stage, destination)
        elif name in _ALL_MODEL_FILES or (stage / name).exists():
            continue
        elif found := find_origin_file(snapshot, name):
            shutil.copyfile(found, stage / name)
    return notes


def list_tokens_for_converters(state: State, stage: Path) -> None:
    """Writes added_tokens.json for llama.cpp's converter, if the config lists no added tokens.

    Beside a tokenizer.model, the converter reads them from one of the two. It turns each token of
    that file into text that is printed, so control pieces stay out of it.
    """
    if "added_tokens_decoder" in read_json_or_empty(stage / CONFIG_FILE):
        return
    if model := sentencepiece_file.read_model(stage / _ALWAYS_READ):
        control = sentencepiece_file.list_control_pieces(model)
        ids = {text: id_ for text, id_ in state.added_ids.items() if text not in control}
        if ids:
            content = json.dumps(ids, indent=2, ensure_ascii=False)
            (stage / ADDED_TOKENS_FILE).write_text(content + "\n", encoding="utf-8")


def copy_class_files(snapshot: Snapshot, stage: Path) -> None:
    """Copies the original files of a pure-Python tokenizer, whose vocabulary no edit changes."""
    for name in snapshot.class_files:
        if found := find_origin_file(snapshot, name):
            shutil.copyfile(found, stage / name)


def _write_model_files(snapshot: Snapshot, stage: Path, destination: Path) -> None:
    """Writes vocab.json and merges.txt, or vocab.txt, where the tokenizer has or needs them."""
    base = snapshot.state.base
    assert isinstance(base, RustVocabulary)
    names = _MODEL_FILES.get(base.kind)
    if names is None:
        return
    holder = _find_holder(names, [destination, find_origin_folder(snapshot)])
    is_wanted = holder is not None or _is_refitted(snapshot)
    if not is_wanted or not base.is_dense():
        return
    is_read_by_class = names[0] in snapshot.class_files
    if is_read_by_class or (holder and holds_vocabulary(holder / names[0], snapshot.state)):
        with failing_as(SaveError, f"Nothing was saved to {destination}"):
            base.model.save(str(stage))


def _find_holder(names: Sequence[str], folders: Sequence[Path | None]) -> Path | None:
    """Finds the first folder that has a file of one of these names."""
    for folder in folders:
        if folder and any((folder / name).exists() for name in names):
            return folder
    return None


def _write_sentencepiece(
    snapshot: Snapshot, name: str, stage: Path, destination: Path
) -> list[str]:
    """Stages a SentencePiece file, renames included, and gives a note if it is left out.

    It takes the file that the tokenizer was loaded from, or else the one in `destination`.
    """
    state = snapshot.state
    staged = stage / name
    present = destination / name
    staged.unlink(missing_ok=True)  # transformers copies it from a path that may now be another's.
    original = find_origin_file(snapshot, name)
    if present.exists() and name not in (_ALWAYS_READ, *snapshot.class_files):
        original = None  # No loader reads the one that is there, so it is not ours to replace.
    notes = []
    for path in dict.fromkeys([original or present, present]):
        model = sentencepiece_file.read_model(path)
        if model is None:
            if path is original:
                notes += _copy_unreadable(snapshot, path, staged)
                if staged.exists():
                    return notes
            continue
        renames = sentencepiece_file.find_renames(model, state)
        if renames is None:  # It is another tokenizer's.
            continue
        if sentencepiece_file.lacks_tokens(model, state):
            notes.append(_old_vocabulary_note(name))
        elif renames:
            staged.write_bytes(sentencepiece_file.rename_and_serialise(model, renames))
        else:
            shutil.copyfile(path, staged)
        return notes
    if original is None and Path(str(snapshot.attributes.get("vocab_file"))).name == name:
        notes.append(
            f"{name} is no longer where the tokenizer was loaded from, so it was not saved. "
            "Only slow tokenizers and some converters need it."
        )
    return notes


def _copy_unreadable(snapshot: Snapshot, path: Path, staged: Path) -> list[str]:
    """Copies a SentencePiece file that cannot be parsed, or gives a note on why it is left out."""
    if is_lfs_pointer(path):
        return [f"{path.name} is only a Git LFS pointer, so it was not saved. Run `git lfs pull`."]
    if _is_refitted(snapshot):
        return [_old_vocabulary_note(path.name)]
    if _is_renamed(snapshot):
        return [
            f"{path.name} still has the old token names and was left out. With the protobuf "
            "package installed, tokview rewrites a SentencePiece file instead."
        ]
    shutil.copyfile(path, staged)
    return []


def _old_vocabulary_note(name: str) -> str:
    return (
        f"{name} lacks the learned tokens, so it was left out. Only slow tokenizers and some "
        "converters need it."
    )


def _is_refitted(snapshot: Snapshot) -> bool:
    """Tells whether the vocabulary was grown or pruned."""
    return len(snapshot.state.base.versions) > 1


def _is_renamed(snapshot: Snapshot) -> bool:
    return snapshot.state.base.origin is not snapshot.state.base


def is_earlier_version(snapshot: Snapshot, present: Path, staged: Path) -> bool:
    """Tells whether writing `staged` over `present` loses only what the edits have changed."""
    if filecmp.cmp(present, staged, shallow=False) or holds_vocabulary(present, snapshot.state):
        return True
    if present.suffix == ".model" and (model := sentencepiece_file.read_model(present)):
        return sentencepiece_file.find_renames(model, snapshot.state) is not None
    if present.name == "merges.txt":
        old_merges = read_content_lines(present)
        new_merges = read_content_lines(staged)
        if old_merges and _is_refitted(snapshot):  # Learned merges are appended.
            new_merges = new_merges[: len(old_merges)]
        return old_merges == new_merges
    content = read_json_or_empty(present)
    return bool(content) and content == read_json_or_empty(staged)


def read_content_lines(path: Path) -> list[bytes]:
    """Reads a file's lines, without the one in which a merges.txt names its version."""
    return [line for line in path.read_bytes().splitlines() if not line.startswith(b"#version")]


def find_stale_side_files(snapshot: Snapshot, stage: Path, destination: Path) -> list[str]:
    """Names the files in `destination` that would stay, and give a loader another tokenizer."""

    def stays(name: str) -> bool:
        return (destination / name).is_file() and not (stage / name).exists()

    names = dict.fromkeys((_ALWAYS_READ, *snapshot.class_files))
    stale = [name for name in names if stays(name) and _is_stale(snapshot, destination / name)]
    if _is_refitted(snapshot):  # Then other programs' copies of the vocabulary are outdated too.
        copies = find_matching(destination, _OTHER_COPIES)
        stale += sorted(path.name for path in copies if stays(path.name))
    return list(dict.fromkeys(stale))


def _is_stale(snapshot: Snapshot, path: Path) -> bool:
    """Tells whether a side file holds another vocabulary than the live one."""
    if path.suffix == ".model" and (model := sentencepiece_file.read_model(path)):
        is_same = sentencepiece_file.find_renames(model, snapshot.state) == {}
        return not is_same or sentencepiece_file.lacks_tokens(model, snapshot.state)
    if is_lfs_pointer(path):
        return False
    origin = find_origin_folder(snapshot)
    if origin and (origin / path.name).exists():
        return snapshot.state.pipeline is not None and _is_renamed(snapshot)
    return origin is not None and path.name in snapshot.class_files
