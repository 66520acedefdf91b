"""Writes a tokenizer's files so that every supported transformers reads them alike."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, get_args

from tokview.backends.compat.attributes import write_attributes, write_extras
from tokview.backends.compat.patches import Patches
from tokview.backends.compat.saved_config import ConfigStyle, write_configs
from tokview.backends.compat.versions import READS_TEMPLATE_FOLDER, VERSION
from tokview.backends.library_errors import failing_as, silence_library
from tokview.backends.rust_backend import build_backend
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import SaveError
from tokview.core.file_names import (
    TEMPLATE_FILE,
    TOKENIZER_FILE,
    has_processor,
    write_template_files,
)
from tokview.core.limits import check_largest_id
from tokview.core.phrases import join_phrases
from tokview.core.state import State
from tokview.formats.hf.side_files import (
    copy_class_files,
    list_tokens_for_converters,
    write_side_files,
)


class SaveStrategy(NamedTuple):
    """How the files are written. Only loading them shows which way suits a class."""

    style: ConfigStyle = "portable"
    #: Copies the vocabulary files that it was loaded from, in place of those that its class writes.
    original_files: bool = False
    #: What goes into tokenizer.json, if that is not the live tokenizer.
    file_state: State | None = None


def list_strategies(
    snapshot: Snapshot, file_states: Sequence[State | None], *, generic: bool
) -> list[SaveStrategy]:
    """Lists the ways to try for a tokenizer's files, the best first."""
    styles: Sequence[ConfigStyle] = get_args(ConfigStyle)
    if generic or snapshot.is_generic:
        styles = ["portable"]
    original_files = [False] if snapshot.state.pipeline else [False, True]
    choices = product(file_states, styles, original_files)
    return [SaveStrategy(style, original, file_state) for file_state, style, original in choices]


def save_as_the_user_would(snapshot: Snapshot, folder: Path) -> None:
    """Saves a twin with a plain `save_pretrained`."""
    twin = _twin_to_save(snapshot)
    with silence_library(), failing_as(SaveError, "it would not save"):
        twin.save_pretrained(str(folder))


def _twin_to_save(snapshot: Snapshot) -> Any:
    """Makes a twin that shares no dict, as a class may change its vocabulary while it saves."""
    twin = snapshot.new_twin()
    copies = {name: value.copy() for name, value in vars(twin).items() if isinstance(value, dict)}
    vars(twin).update(copies)
    return twin


def export(
    snapshot: Snapshot, stage: Path, destination: Path, way: SaveStrategy, *, generic: bool
) -> list[str]:
    """Writes a tokenizer's files to `stage`, and gives notes on what could not be carried over.

    `destination` is where they will be moved to. What is there decides which files are written.
    """
    state = snapshot.state
    if generic and not state.pipeline:
        raise SaveError("generic_class=True needs a Rust-backed tokenizer; this is pure Python.")
    if generic and state.pipeline and state.pipeline.custom:
        raise SaveError(
            f"The generic class would lack the {join_phrases(state.pipeline.custom)}, "
            "which is written in Python and cannot go into tokenizer.json."
        )
    check_largest_id(state.exact_span() - 1)
    twin = _twin_to_save(snapshot)
    write_attributes(twin, state, replace(state, unsaved=frozenset()), {})
    write_extras(twin, state.extras)
    twin.chat_template = None  # Each release would put the templates somewhere else.
    if state.pipeline and not Path(str(vars(twin).get("vocab_file"))).is_file():
        vars(twin)["vocab_file"] = None
    _save_pretrained(twin, state, stage, destination)
    file_state = way.file_state
    if file_state and (file_state != state or file_state.leftovers != state.leftovers):
        backend = build_backend(file_state, Patches())
        with failing_as(SaveError, f"Nothing was saved to {destination}"):
            backend.save(str(stage / TOKENIZER_FILE))

    notes = write_side_files(snapshot, stage, destination) if state.pipeline else []
    if way.original_files:
        copy_class_files(snapshot, stage)
    generic = generic or snapshot.is_generic
    notes += write_configs(state, twin, stage, destination, way.style, generic=generic)
    list_tokens_for_converters(state, stage)
    if way.style != "portable":
        notes.append(
            f"{snapshot.class_name} does not load the config that suits every release, so this "
            f"one is for transformers {VERSION}. Elsewhere, open it with Workbench(folder)."
        )
    return notes + _write_needed_templates(state.templates, stage, destination)


def _save_pretrained(twin: Any, state: State, stage: Path, destination: Path) -> None:
    """Calls the class's own save, and turns its failure into a refusal."""
    with silence_library(), failing_as(SaveError, f"Nothing was saved to {destination}"):
        try:
            twin.save_pretrained(str(stage))
        except NotImplementedError:  # A fast class that cannot write its slow twin's files.
            twin.save_pretrained(str(stage), legacy_format=False)
        except Exception as error:
            # A class that brings such a stage itself, as RoFormer does, also knows how to save it.
            if state.pipeline and state.pipeline.custom and not isinstance(error, OSError):
                raise SaveError(
                    f"The {join_phrases(state.pipeline.custom)} is written "
                    "in Python, and the tokenizers "
                    "library cannot save that. Put a built-in one in its place for the save."
                ) from error
            raise


def _write_needed_templates(
    templates: Mapping[str, str], stage: Path, destination: Path
) -> list[str]:
    """Writes the .jinja files if a loader needs them, and gives notes for the user.

    The config has all the templates already. Before 4.52 the default's file hides the named ones,
    and outlives a later `save_pretrained`.
    """
    has_named = bool(set(templates) - {"default"})
    is_there = (destination / TEMPLATE_FILE).is_file()
    if has_named:
        is_needed = is_there and has_processor(destination)
    else:
        is_needed = is_there or READS_TEMPLATE_FOLDER
    if not is_needed:
        return []
    write_template_files(stage, templates)
    if not has_named or "default" not in templates:
        return []
    return [
        f"The processor in this folder needs {TEMPLATE_FILE}, so transformers 4.47 to 4.51 "
        "load only the default template. Workbench(folder) opens all of them."
    ]
