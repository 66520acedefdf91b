"""Whether the folder of a save holds an earlier version of what is saved, or something else."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tokview.core.errors import TokviewError
from tokview.core.file_names import CONFIG_FILE, TOKENIZER_FILE, template_files
from tokview.core.files import json_object
from tokview.core.phrases import count, joined, quote, quoted
from tokview.core.pipeline import Pipeline
from tokview.core.state import State
from tokview.diffing.change import describe_stage
from tokview.formats import sentencepiece_file
from tokview.formats.hf.export import save_as_the_user_would
from tokview.formats.hf.file_state import SPLITTING
from tokview.formats.hf.folder import open_config
from tokview.formats.hf.origin import holds_vocabulary, origin_folder
from tokview.formats.hf.tokenizer_file import file_pipeline, file_tokens
from tokview.model.live.lineage import loss_by_replacing
from tokview.model.live.saving_weights import weights_to_write
from tokview.saving.commit import is_same_file
from tokview.saving.job import Job
from tokview.templates.sample_chats import unix_newlines


class Occupant(NamedTuple):
    """Each says why the folder's is not an earlier version of the one that is saved."""

    tokenizer: str | None = None
    model: str | None = None

    def sentences(self, verb: str) -> list[str | None]:
        """One for the tokenizer and one for the model, or None for each that is fine."""
        named = zip(self._fields, self, strict=True)
        return [why and f"This folder {verb} another {what}: {why}." for what, why in named]

    @property
    def is_other(self) -> bool:
        """Then nothing is replaced. Weights are of no use without their tokenizer and configs."""
        return bool(self.tokenizer or self.model)


def occupant_of(folder: Path, job: Job) -> Occupant:
    if not folder.is_dir():
        return Occupant()
    tokenizer = _other_tokens(folder, job) or _other_settings(folder, job)
    return Occupant(tokenizer, _other_model(folder, job) if job.with_model else None)


def _other_model(folder: Path, job: Job) -> str | None:
    for weights in weights_to_write(job.model, job.changed_rows):
        place = folder / weights.subfolder
        if reason := loss_by_replacing(job.model, weights.tensors, place, weights.stem):
            return reason
    return None


def _other_tokens(folder: Path, job: Job) -> str | None:
    state = job.snapshot.state
    if (folder / TOKENIZER_FILE).is_file():
        try:
            return _lost_tokens(file_tokens(folder / TOKENIZER_FILE), job.past.versions)
        except TokviewError:
            return f"its {TOKENIZER_FILE} cannot be read"
    if not (folder / CONFIG_FILE).is_file():
        return None
    fits = {
        path.name: holds_vocabulary(path, state) or _is_as_it_would_write(path, job)
        for path in (folder / "vocab.txt", folder / "vocab.json")
        if path.is_file()
    }
    for path in folder.glob("*.model"):
        if model := sentencepiece_file.read_model(path):
            fits[path.name] = sentencepiece_file.renames_to_match(model, state) is not None
    return f"its {min(fits)} has other tokens" if fits and not any(fits.values()) else None


def _is_as_it_would_write(path: Path, job: Job) -> bool:
    """Some pure-Python classes have a format of their own under the usual name."""
    if job.snapshot.state.pipeline is not None:
        return False
    with tempfile.TemporaryDirectory(prefix="tokview-") as name, suppress(TokviewError):
        save_as_the_user_would(job.snapshot, Path(name))
        return is_same_file(Path(name, path.name), path.resolve())
    return False


def _lost_tokens(theirs: Mapping[int, str], ours: Sequence[State]) -> str | None:
    lost = dict(theirs)
    for state in ours:
        lost = {id_: text for id_, text in lost.items() if state.token(id_) != text}
    if not lost:
        return None
    return (
        f"it has {count(len(theirs), 'token')}. This one lacks {len(lost):,} of them at their ids, "
        f"such as {quoted(list(lost.values())[-2:])}"
    )


def _other_settings(folder: Path, job: Job) -> str | None:
    """A base model and its chat model have the same tokens."""
    # What differs from the files that it came from was changed before tokview saw the object.
    is_rewritten = job.past.first_sight.has_changed(folder)
    is_origin = not is_rewritten and folder == origin_folder(job.snapshot)
    if is_origin or not (folder / CONFIG_FILE).is_file():
        return None
    try:
        theirs = open_config(folder, json_object(folder / CONFIG_FILE)).read().state
        templates = {**theirs.templates, **template_files(folder)}
    except TokviewError:
        return None
    ours, differing = job.past.versions, []
    eos = theirs.roles.get("eos_token")
    if eos and all(state.roles.get("eos_token") != eos for state in ours):
        differing.append(f"its eos is {quote(eos)}")
    known = {unix_newlines(text) for state in ours for text in state.templates.values()}
    if not known.issuperset(map(unix_newlines, templates.values())):
        differing.append("it has a chat template that this one lacks")
    if not (folder / TOKENIZER_FILE).is_file():
        added = {id_: token.text for id_, token in theirs.added.items() if id_ >= 0}
        if _lost_tokens(added, ours):
            differing.append("it has added tokens that this one lacks")
    elif _splits_otherwise(folder / TOKENIZER_FILE, job):
        differing.append("it splits text in another way")
    return joined(differing) if differing else None


def _splits_otherwise(path: Path, job: Job) -> bool:
    def splitting(pipeline: Pipeline | None) -> list[str | None]:
        return [describe_stage(pipeline, stage) for stage in SPLITTING]

    live, source = job.snapshot.state.pipeline, job.source_json
    if live is None or live.custom:
        return False
    ours = [state.pipeline for state in job.past.versions] + ([source.pipeline] if source else [])
    return splitting(file_pipeline(path)) not in map(splitting, ours)
