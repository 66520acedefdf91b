"""What a saved tokenizer.json should hold, for the runtimes that read nothing else.

A class may rebuild stages, model options and flags when it loads, and any call rewrites truncation
and padding. None of that is an edit, so the file keeps what it had. A part counts as the user's if
a fresh load does not give it.
"""

import math
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tokview.backends.compat.versions import V5
from tokview.backends.rust_vocabulary import RustVocabulary
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import TokviewError
from tokview.core.file_names import CONFIG_FILE, TEMPLATE_FILE, TOKENIZER_FILE
from tokview.core.files import read_stamp
from tokview.core.pipeline import Pipeline
from tokview.core.post_processor import read_named_ids
from tokview.core.state import Added, State
from tokview.formats.hf import reloading
from tokview.formats.hf.origin import find_origin_file
from tokview.formats.hf.tokenizer_file import read_file_backend, read_file_scores

#: The stages of a group only work together: either of the first two may mark the spaces.
SPLITTING = ("normalizer", "pre_tokenizer")
_GROUPS = (SPLITTING, ("post_processor",), ("decoder",))
#: The keys of `Vocabulary.rules` that are digests of its content, and no options.
_NO_OPTIONS = ("merges", "scores")


@dataclass(frozen=True)
class RebuildableParts:
    """What a load can change. It holds no vocabulary, so it is cheap to remember."""

    pipeline: Pipeline
    #: The model's. Its unknown token is given by name.
    options: Mapping[str, Any]
    added: Mapping[str, Added]

    @classmethod
    def of(cls, state: State) -> "RebuildableParts":
        """Takes the parts from the state of a Rust-backed tokenizer."""
        assert state.pipeline is not None
        options = {
            name: value for name, value in state.base.rules.items() if name not in _NO_OPTIONS
        }
        for name in ("unk_token", "unk_id"):
            if options.get(name) is not None:
                options[name] = state.token(options[name])
        return cls(state.pipeline, options, {token.text: token for token in state.added.values()})


class InitialFiles:
    """What is cheap to know of a tokenizer's files when tokview first sees it. They may change."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._stamps = {
            Path(os.path.realpath(place)): _stamps_in(place) for place in snapshot.places
        }
        #: The file's stages, truncation and padding, if its class would not give them again.
        self.backend: tuple[Pipeline, Any, Any] | None = None
        paths = [place / TOKENIZER_FILE for place in snapshot.places]
        present = [path for path in paths if os.path.isfile(path)]
        if present and snapshot.state.pipeline and _rebuilds(snapshot):
            with suppress(TokviewError):
                self.backend = read_file_backend(present[0])

    def has_changed(self, folder: Path) -> bool:
        """Tells whether the tokenizer's files in a folder have been written since."""
        return folder in self._stamps and self._stamps[folder] != _stamps_in(folder)


def _stamps_in(folder: Path) -> list[list[int]]:
    return [read_stamp(folder / name) for name in (CONFIG_FILE, TOKENIZER_FILE, TEMPLATE_FILE)]


def _rebuilds(snapshot: Snapshot) -> bool:
    """Tells whether the class builds its own stages on load, and does not take the file's."""
    return V5 and not snapshot.is_generic


class OriginJson:
    """The tokenizer.json that a tokenizer came from."""

    def __init__(
        self, path: Path | None, like: Snapshot, backend: tuple[Pipeline, Any, Any]
    ) -> None:
        #: None if the file is gone.
        self._path = path
        #: A tokenizer of the class that the file is loaded with.
        self._like = like
        self.pipeline, self.truncation, self.padding = backend

    @classmethod
    def of(cls, snapshot: Snapshot, first: InitialFiles | None = None) -> "OriginJson | None":
        """Finds a tokenizer's file, or else what was `first` seen of it. None without either."""
        live = snapshot.state.pipeline
        if live is None or live.custom:
            return None
        if path := find_origin_file(snapshot, TOKENIZER_FILE):
            with suppress(TokviewError):
                return cls(path, snapshot, read_file_backend(path))
        if first is None or first.backend is None:
            return None
        is_same = first.snapshot.state.base.origin in snapshot.state.base.versions
        return cls(None, first.snapshot, first.backend) if is_same else None

    @cached_property
    def _in_file(self) -> RebuildableParts | None:
        """The parts as the file has them."""
        if self._path is None:
            return replace(RebuildableParts.of(self._like.state), pipeline=self.pipeline)
        return self._read(self._path, reloading.reload_file)

    @cached_property
    def _loaded(self) -> RebuildableParts | None:
        """The parts as a fresh load of the class gives them."""
        if self._path is None:
            return RebuildableParts.of(self._like.state)
        return self._read(self._path.parent, reloading.reload_as_its_class)

    def _read(
        self, path: Path, load: Callable[[Path, Snapshot], Snapshot]
    ) -> RebuildableParts | None:
        """Loads a file or a folder, once until it is written again. None if that fails."""

        def read(_base: object) -> RebuildableParts | None:
            try:
                return RebuildableParts.of(load(path, self._like).state)
            except TokviewError:
                return None

        folder = path if path.is_dir() else path.parent
        stamps = (_stamps_in(folder), read_stamp(path))
        return self._like.state.base.derived((path, str(stamps)), read)

    def is_as_loaded(self, state: State, stages: tuple[str, ...]) -> bool:
        """Tells whether these stages of `state` are what a fresh load gives."""
        if state.pipeline is None or self._loaded is None:
            return False
        return state.pipeline.stages(stages) == self._loaded.pipeline.stages(stages)

    def with_its_leftovers(self, state: State, start: State) -> State:
        """Gives `state` with the file's truncation and padding.

        The padding follows a pad token or a side that is no longer that of `start`.
        """
        padding = _update_padding(self.padding, state, start) if self.padding else None
        return replace(state, truncation=self.truncation, padding=padding)

    def with_its_parts(self, state: State, renames: Mapping[str, str]) -> State:
        """Gives `state` with the file's version of each part that only the load has changed."""
        rebuilds = _rebuilds(self._like)
        if state.base.kind == "Unigram" and self._path and not rebuilds:
            state = _with_exact_scores(state, self._path)
        if state.pipeline == self.pipeline and not rebuilds:
            return state
        live = RebuildableParts.of(state)
        in_file = self._in_file
        if in_file is None or _is_part_of(in_file, live):
            return state
        loaded = self._loaded
        if loaded is None:
            return state
        added = dict(state.added)
        for id_, token in state.added.items():
            if loaded.added.get(token.text) == token:
                added[id_] = in_file.added.get(token.text, token)
        state = replace(state, pipeline=_kept_stages(state, in_file, loaded), added=added)
        options = _kept_options(live, in_file, loaded, renames)
        if not options or "type" in options:  # No option turns one kind of model into another.
            return state
        return _with_options(state, options)


def _update_padding(
    padding: Mapping[str, Any], state: State, start: State
) -> dict[str, Any] | None:
    """Brings a file's padding up to the edits since `start`. None if it has no token left."""
    updated = dict(padding)
    id_ = state.id_of(padding["pad_token"])  # It may have been renamed or renumbered.
    if state.roles.get("pad_token") != start.roles.get("pad_token"):
        id_ = state.role_id("pad_token")
    elif id_ is None:
        id_ = padding["pad_id"]
    side = state.settings["padding_side"]
    if side != start.settings["padding_side"]:
        updated["direction"] = side
    text = None if id_ is None else state.token(id_)
    if not text:
        return None
    return {**updated, "pad_id": id_, "pad_token": text}


def _with_exact_scores(state: State, path: Path) -> State:
    """Gives `state` with a Unigram's scores exactly as the file writes them.

    The library's JSON parser moves the last bit of a score, and that decides ties.
    """
    assert isinstance(state.base, RustVocabulary)
    table = state.base.table()
    exact_scores = read_file_scores(path)
    scores = dict(table.scores)
    for id_, score in table.scores.items():
        exact = exact_scores.get(table.tokens[id_], score)
        if math.isclose(score, exact, rel_tol=1e-12):
            scores[id_] = exact
    if scores == table.scores:
        return state
    return replace(state, base=state.base.successor(replace(table, scores=scores)))


def _kept_stages(state: State, in_file: RebuildableParts, loaded: RebuildableParts) -> Pipeline:
    """Gives the pipeline with the file's stages, for each group that is still as it was loaded."""
    assert state.pipeline is not None
    stages: dict[str, Any] = {}
    for group in _GROUPS:
        if state.pipeline.stages(group) == loaded.pipeline.stages(group):
            stages.update(zip(group, in_file.pipeline.stages(group), strict=True))
    named = read_named_ids(stages.get("post_processor"))
    if any(state.id_of(text) != id_ for text, id_ in named.items()):
        del stages["post_processor"]  # It would add other tokens than it names.
    return replace(state.pipeline, **stages)


def _kept_options(
    live: RebuildableParts,
    in_file: RebuildableParts,
    loaded: RebuildableParts,
    renames: Mapping[str, str],
) -> dict[str, Any]:
    """Gives the file's value of each model option that the load has changed, and no edit since."""
    file_options = _renamed(in_file.options, renames)
    loaded_options = _renamed(loaded.options, renames)
    kept = {}
    for name in {*file_options, *loaded_options}:
        loaded_value = loaded_options.get(name)
        if file_options.get(name) != loaded_value and live.options.get(name) == loaded_value:
            kept[name] = file_options.get(name)
    return kept


def _is_part_of(in_file: RebuildableParts, live: RebuildableParts) -> bool:
    """Tells whether the live tokenizer has the file's stages, options and flags."""
    has_tokens = all(live.added.get(text, token) == token for text, token in in_file.added.items())
    return has_tokens and (in_file.pipeline, in_file.options) == (live.pipeline, live.options)


def _renamed(options: Mapping[str, Any], renames: Mapping[str, str]) -> dict[str, Any]:
    """Gives a model's options with its unknown token under its present name."""
    return {
        name: renames.get(value, value) if name.startswith("unk_") else value
        for name, value in options.items()
    }


def _with_options(state: State, options: Mapping[str, Any]) -> State:
    """Gives `state` with these options on its model. None removes one."""
    assert isinstance(state.base, RustVocabulary)
    table = state.base.table()
    merged = {**table.options, **options}
    if options.get("unk_id") is not None:
        merged["unk_id"] = state.base.id_of(options["unk_id"])
    wanted = {name: value for name, value in merged.items() if value is not None}
    return replace(state, base=state.base.successor(replace(table, options=wanted)))
