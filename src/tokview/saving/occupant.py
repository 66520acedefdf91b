"""Decides whose a save's folder is, and whose each file in it is.

A save replaces only an earlier version of what it writes. Anything else is moved aside, or the
save is refused. `find_occupant` looks at the folder once, and the rest of a save asks its answer.
"""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import SaveError, TokviewError
from tokview.core.file_names import (
    ADAPTER_CONFIG,
    ADDED_TOKENS_FILE,
    CONFIG_FILE,
    GENERATION_CONFIG,
    MODEL_CONFIG,
    PROCESSOR_CONFIG,
    PROCESSOR_TEMPLATE,
    SPECIAL_TOKENS_FILE,
    TOKENIZER_FILE,
    read_template_files,
)
from tokview.core.files import read_json_or_empty
from tokview.core.phrases import count, join_phrases, quote, quote_all
from tokview.core.pipeline import Pipeline
from tokview.core.state import State
from tokview.diffing.change import describe_stage
from tokview.formats import sentencepiece_file
from tokview.formats.hf.export import save_as_the_user_would
from tokview.formats.hf.file_state import SPLITTING
from tokview.formats.hf.folder import open_config
from tokview.formats.hf.origin import find_origin_folder, holds_vocabulary
from tokview.formats.hf.side_files import is_earlier_version
from tokview.formats.hf.tokenizer_file import read_file_pipeline, read_file_tokens, read_head
from tokview.formats.hf.weights_files import ADAPTER, MODEL, find_loaded_files, find_weights_files
from tokview.model.configs import GENERATION
from tokview.model.files.checkpoint import Checkpoint, get_nested, locate_key
from tokview.model.files.verification import explain_mismatch
from tokview.model.in_step import describe_other_name
from tokview.model.live.adapters import saves_an_adapter
from tokview.model.live.lineage import explain_harm_of_replacing
from tokview.saving.commit import is_same_file
from tokview.saving.job import SaveRequest
from tokview.templates.sample_chats import to_unix_newlines
from tokview.vocab.slots import is_placeholder

#: In a folder with a tokenizer, files with these names or endings belong to that tokenizer.
_TOKENIZER_FILES = (
    CONFIG_FILE,
    SPECIAL_TOKENS_FILE,
    ADDED_TOKENS_FILE,
    TOKENIZER_FILE,
    PROCESSOR_TEMPLATE,
)
_TOKENIZER_ENDINGS = (".jinja", PROCESSOR_CONFIG)


class Occupant(NamedTuple):
    """What a folder holds. Without a reason, that is nothing or an earlier version."""

    #: Why the folder's tokenizer is not an earlier version of the one that is saved.
    tokenizer_reason: str | None = None
    #: The same for its model, if one is saved.
    model_reason: str | None = None

    @property
    def is_other(self) -> bool:
        """Whether the folder holds another tokenizer or model, so that nothing may be replaced.

        One is enough, because weights are of no use without their tokenizer and configs.
        """
        return bool(self.tokenizer_reason or self.model_reason)

    def describe_tokenizer(self, verb: str) -> str | None:
        """Says that the folder "holds" or "held" another tokenizer, if that is so."""
        if not self.tokenizer_reason:
            return None
        return f"This folder {verb} another tokenizer: {self.tokenizer_reason}."

    def describe_model(self, verb: str) -> str | None:
        """Says that the folder "holds" or "held" another model, if that is so."""
        if not self.model_reason:
            return None
        return f"This folder {verb} another model: {self.model_reason}."

    def find_foreign_files(
        self, snapshot: Snapshot, stage: Path, folder: Path, names: Sequence[str]
    ) -> set[str]:
        """Finds those of the folder's files that the staged ones of their names may not replace."""
        foreign = set(_find_namesakes(snapshot, stage, folder, names))
        if self.is_other:
            foreign.update(name for name in names if not is_same_file(stage / name, folder / name))
        return foreign

    def find_earlier_model_files(self, request: SaveRequest, folder: Path) -> set[str]:
        """Finds the names under which the folder may hold an earlier version of the model."""
        if self.is_other:
            return set()  # Another model's files may not even be readable.
        names = set()
        configs = request.checkpoint.contents.configs if request.checkpoint else ()
        if getattr(request.model, GENERATION, None) or GENERATION_CONFIG in configs:
            names.add(GENERATION_CONFIG)
        for weights in request.weights:
            config = MODEL_CONFIG if weights.stem == MODEL else ADAPTER_CONFIG
            for name in (config, *find_loaded_files(folder / weights.subfolder, weights.stem)):
                names.add(Path(weights.subfolder, name).as_posix())
        return names


def find_occupant(request: SaveRequest, folder: Path) -> Occupant:
    """Finds out whose the folder is. Refuses a save that would spoil a model which stays there."""
    if request.with_model:
        _check_adapter_is_alone(request, folder)
    if not folder.is_dir():
        return Occupant()
    tokenizer_reason = _compare_tokens(request, folder) or _compare_settings(request, folder)
    if request.with_model:
        return Occupant(tokenizer_reason, _compare_model(request, folder))
    if not tokenizer_reason:
        _check_weights_fit(request, folder)
    return Occupant(tokenizer_reason)


def check_config_is_ours(
    checkpoint: Checkpoint,
    key: tuple[str, str],
    fixed_value: Any,
    config: dict[str, Any],
    folder: Path,
) -> None:
    """Refuses to fix an id in a config that has neither the old value nor the fixed one."""
    name, path = locate_key(key)
    has_place = isinstance(get_nested(config, path[:-1]), dict)
    if not has_place or get_nested(config, path) not in (checkpoint.stored(key), fixed_value):
        raise SaveError(
            f"Nothing was saved, because the {name} in {folder} is another model's: its "
            f"{path[-1]} is not the one that was fixed."
        )


def _check_adapter_is_alone(request: SaveRequest, folder: Path) -> None:
    files = request.checkpoint
    is_adapter = files.stem == ADAPTER if files else saves_an_adapter(request.model)
    is_own_folder = files is not None and files.folder == folder
    if is_adapter and not is_own_folder and (folder / MODEL_CONFIG).exists():
        raise SaveError(
            f"Nothing was saved, because {folder} holds a whole model, and this is an "
            "adapter. Save it into a folder of its own."
        )


def _check_weights_fit(request: SaveRequest, folder: Path) -> None:
    """Refuses a tokenizer that would give rows of the folder's weights to other tokens.

    The folder's tokenizer.json is all that says which token each row was trained for.
    """
    file = folder / TOKENIZER_FILE
    if not (file.is_file() and find_weights_files(folder)):
        return
    state = request.snapshot.state
    given_away: dict[int, str] = {}
    for token in read_head(file).get("added_tokens") or ():
        id_, text = token["id"], token["content"]
        is_another_token = state.token(id_) not in (None, text)
        if is_another_token and id_ not in request.past.renamed_ids and not is_placeholder(text):
            given_away[id_] = text
    if not given_away:
        return
    has_misplaced_rows = request.gaps and request.gaps.row_status.misplaced
    if request.model is not None and not has_misplaced_rows:
        rows = sorted({*request.changed_rows, *given_away})
        if not explain_mismatch(request.model, folder, rows):
            return  # The user has saved the synced model there already.
    raise SaveError(
        f"Nothing was saved, because this tokenizer does not fit the weights in {folder}. "
        f"{describe_other_name(state, given_away)} Sync the model, and save it too."
    )


def _compare_model(request: SaveRequest, folder: Path) -> str | None:
    """Says what replacing the folder's weights would lose, if anything."""
    if request.stored_model:
        last = request.saved_weights
        if last and last.folder == folder and last.is_intact():
            return None
        return request.stored_model.explain_other_model()
    for weights in request.weights:
        place = folder / weights.subfolder
        if reason := explain_harm_of_replacing(request.model, weights.tensors, place, weights.stem):
            return reason
    return None


def _compare_tokens(request: SaveRequest, folder: Path) -> str | None:
    """Says how the tokens in the folder differ from those of every version of the tokenizer."""
    if (folder / TOKENIZER_FILE).is_file():
        try:
            theirs = read_file_tokens(folder / TOKENIZER_FILE)
            return _describe_lost_tokens(theirs, request.past.versions)
        except TokviewError:
            return f"its {TOKENIZER_FILE} cannot be read"
    if not (folder / CONFIG_FILE).is_file():
        return None
    state = request.snapshot.state
    fits: dict[str, bool] = {}
    for path in (folder / "vocab.txt", folder / "vocab.json"):
        if path.is_file():
            fits[path.name] = holds_vocabulary(path, state) or _is_what_class_writes(request, path)
    for path in folder.glob("*.model"):
        if model := sentencepiece_file.read_model(path):
            fits[path.name] = sentencepiece_file.find_renames(model, state) is not None
    if fits and not any(fits.values()):
        return f"its {min(fits)} has other tokens"
    return None


def _is_what_class_writes(request: SaveRequest, path: Path) -> bool:
    """Tells whether a pure-Python tokenizer would write this very file.

    Some such classes have a format of their own under the usual name.
    """
    if request.snapshot.state.pipeline is not None:
        return False
    with tempfile.TemporaryDirectory(prefix="tokview-") as name, suppress(TokviewError):
        save_as_the_user_would(request.snapshot, Path(name))
        return is_same_file(Path(name, path.name), path.resolve())
    return False


def _describe_lost_tokens(theirs: Mapping[int, str], versions: Sequence[State]) -> str | None:
    """Names the folder's tokens that no version has at the same id. None if there are none."""
    lost = dict(theirs)
    for state in versions:
        lost = {id_: text for id_, text in lost.items() if state.token(id_) != text}
    if not lost:
        return None
    return (
        f"it has {count(len(theirs), 'token')}. This one lacks {len(lost):,} of them at their ids, "
        f"such as {quote_all(list(lost.values())[-2:])}"
    )


def _compare_settings(request: SaveRequest, folder: Path) -> str | None:
    """Says how the folder's eos, templates or splitting differ from those of every version.

    Tokens alone do not tell, because a base model and its chat model have the same ones.
    """
    # What differs from the files that it came from was changed before tokview saw the object.
    is_rewritten = request.past.first_sight.has_changed(folder)
    is_origin = not is_rewritten and folder == find_origin_folder(request.snapshot)
    if is_origin or not (folder / CONFIG_FILE).is_file():
        return None
    try:
        theirs = open_config(folder, read_json_or_empty(folder / CONFIG_FILE)).read().state
        templates = {**theirs.templates, **read_template_files(folder)}
    except TokviewError:
        return None

    versions = request.past.versions
    reasons = []
    eos = theirs.roles.get("eos_token")
    if eos and all(state.roles.get("eos_token") != eos for state in versions):
        reasons.append(f"its eos is {quote(eos)}")
    known_templates: set[str] = set()
    for state in versions:
        known_templates.update(map(to_unix_newlines, state.templates.values()))
    if not known_templates.issuperset(map(to_unix_newlines, templates.values())):
        reasons.append("it has a chat template that this one lacks")
    if not (folder / TOKENIZER_FILE).is_file():
        added = {id_: token.text for id_, token in theirs.added.items() if id_ >= 0}
        if _describe_lost_tokens(added, versions):
            reasons.append("it has added tokens that this one lacks")
    elif _has_other_splitting(request, folder / TOKENIZER_FILE):
        reasons.append("it splits text in another way")
    return join_phrases(reasons) if reasons else None


def _has_other_splitting(request: SaveRequest, path: Path) -> bool:
    """Tells whether a tokenizer.json splits text as no version of the tokenizer does."""

    def describe_splitting(pipeline: Pipeline | None) -> list[str | None]:
        return [describe_stage(pipeline, stage) for stage in SPLITTING]

    live = request.snapshot.state.pipeline
    if live is None or live.custom:
        return False
    ours = [state.pipeline for state in request.past.versions]
    if request.origin_json:
        ours.append(request.origin_json.pipeline)
    return describe_splitting(read_file_pipeline(path)) not in map(describe_splitting, ours)


def _find_namesakes(
    snapshot: Snapshot, stage: Path, folder: Path, names: Sequence[str]
) -> list[str]:
    """Finds files that only share a name with staged ones, such as a word list in vocab.txt."""
    if snapshot.state.pipeline is None and folder == find_origin_folder(snapshot):
        return []  # It was loaded from these very files.
    has_tokenizer = (folder / CONFIG_FILE).exists() or (folder / TOKENIZER_FILE).exists()
    namesakes = []
    for name in names:
        if has_tokenizer and (name in _TOKENIZER_FILES or name.endswith(_TOKENIZER_ENDINGS)):
            continue
        path = folder / name
        if path.is_file() and not is_earlier_version(snapshot, path, stage / name):
            namesakes.append(name)
    return namesakes
