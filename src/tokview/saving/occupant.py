"""Whether the folder that a save goes to holds a tokenizer that is not a version of this one."""

from collections.abc import Sequence
from pathlib import Path

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import TokviewError
from tokview.core.file_names import CONFIG_FILE, TOKENIZER_FILE, template_files
from tokview.core.files import json_object
from tokview.core.phrases import count, joined, quote, quoted
from tokview.core.state import State
from tokview.formats import reloading, sentencepiece_file
from tokview.formats.config_file import open_config
from tokview.formats.origin import holds_vocabulary, origin_folder
from tokview.templates.chats import unix_newlines


def other_tokenizer(folder: Path, snapshot: Snapshot, ours: Sequence[State]) -> str | None:
    """What would be lost, in words. `ours` are the versions of this tokenizer that are known."""
    if (folder / TOKENIZER_FILE).is_file():
        other_tokens = _in_tokenizer_file(folder / TOKENIZER_FILE, snapshot, ours)
        return other_tokens or _in_config(folder, snapshot, ours)
    if not (folder / CONFIG_FILE).is_file():
        return None
    fits = {
        path.name: holds_vocabulary(path, snapshot.state)
        for path in (folder / "vocab.txt", folder / "vocab.json")
        if path.is_file()
    }
    for path in folder.glob("*.model"):
        if model := sentencepiece_file.read_model(path):
            fits[path.name] = sentencepiece_file.renames_to_match(model, snapshot.state) is not None
    if fits and not any(fits.values()):
        return f"This folder holds another tokenizer: its {min(fits)} has other tokens."
    return None


def _in_config(folder: Path, snapshot: Snapshot, ours: Sequence[State]) -> str | None:
    """A base model and its chat model have the same tokens."""
    if folder == origin_folder(snapshot) or not (folder / CONFIG_FILE).is_file():
        return None
    try:
        theirs = open_config(folder, json_object(folder / CONFIG_FILE)).read().state
        templates = {**theirs.templates, **template_files(folder)}
    except TokviewError:
        return None
    differing = []
    if (eos := theirs.roles.get("eos_token")) and all(
        s.roles.get("eos_token") != eos for s in ours
    ):
        differing.append(f"its eos is {quote(eos)}")
    known = {unix_newlines(text) for state in ours for text in state.templates.values()}
    if not known.issuperset(map(unix_newlines, templates.values())):
        differing.append("it has a chat template that this one lacks")
    return f"This folder holds another tokenizer: {joined(differing)}." if differing else None


def _in_tokenizer_file(path: Path, snapshot: Snapshot, ours: Sequence[State]) -> str | None:
    try:
        theirs = reloading.reload_file(path, snapshot).state
    except TokviewError:
        return None
    lost = [
        text
        for id_ in range(theirs.exact_span())
        if (text := theirs.token(id_)) is not None and all(s.token(id_) != text for s in ours)
    ]
    if not lost:
        return None
    return (
        f"This folder holds another tokenizer: a {theirs.base.kind} with "
        f"{count(theirs.size, 'token')}. This one lacks {len(lost):,} of them at their ids, such "
        f"as {quoted(lost[-2:])}."
    )
