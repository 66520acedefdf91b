"""Writes a tokenizer's files so that every supported transformers reads them alike."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, get_args

from tokview.backends.compat.attributes import write_attributes, write_extras
from tokview.backends.compat.patches import Patches
from tokview.backends.compat.saved_config import TokenLayout, write_configs
from tokview.backends.compat.versions import READS_TEMPLATE_FOLDER, VERSION
from tokview.backends.library_errors import failing_as, library_silenced
from tokview.backends.rust_backend import build_backend
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import SaveError
from tokview.core.file_names import TEMPLATE_FILE, TOKENIZER_FILE, has_processor, template_path
from tokview.core.limits import MAX_TOKEN_ID, check_limit
from tokview.core.phrases import joined
from tokview.core.state import State
from tokview.formats.hf.side_files import (
    copy_class_files,
    list_tokens_for_converters,
    write_side_files,
)


class Way(NamedTuple):
    """How the files are written. Only loading them shows which way suits a class."""

    layout: TokenLayout = "portable"
    #: The vocabulary files that it was loaded from, and not those that its class writes.
    original_files: bool = False
    #: What goes into tokenizer.json, if that is not the live tokenizer.
    file_state: State | None = None


def ways_to_write(
    snapshot: Snapshot, file_states: Sequence[State | None], *, generic: bool
) -> list[Way]:
    """The best first."""
    layouts = get_args(TokenLayout)[: 1 if generic or snapshot.is_generic else None]
    sources = [False] if snapshot.state.pipeline else [False, True]
    choices = product(file_states, layouts, sources)
    return [Way(layout, original, file_state) for file_state, layout, original in choices]


def save_as_the_user_would(snapshot: Snapshot, folder: Path) -> None:
    twin = _twin_to_save(snapshot)
    with library_silenced(), failing_as(SaveError, "it would not save"):
        twin.save_pretrained(str(folder))


def _twin_to_save(snapshot: Snapshot) -> Any:
    """Not even the vocabulary is shared, because a class may change it while it writes it."""
    twin = snapshot.new_twin()
    vars(twin).update({key: v.copy() for key, v in vars(twin).items() if isinstance(v, dict)})
    return twin


def export(
    snapshot: Snapshot, stage: Path, destination: Path, way: Way, *, generic: bool
) -> list[str]:
    """Fills `stage`, and returns notes on what could not be carried over."""
    state = snapshot.state
    if generic and not state.pipeline:
        raise SaveError("generic_class=True needs a Rust-backed tokenizer; this is pure Python.")
    if generic and state.pipeline and state.pipeline.custom:
        raise SaveError(
            f"The generic class would lack the {joined(state.pipeline.custom)}, which is written "
            "in Python and cannot go into tokenizer.json."
        )
    check_limit("The largest token id", state.exact_span() - 1, MAX_TOKEN_ID)
    twin = _twin_to_save(snapshot)
    write_attributes(twin, state, replace(state, unsaved=frozenset()), {})
    write_extras(twin, state.extras)
    twin.chat_template = None  # Each release would put the templates somewhere else.
    if state.pipeline and not Path(str(vars(twin).get("vocab_file"))).is_file():
        vars(twin)["vocab_file"] = None
    _save_pretrained(twin, state, stage, destination)
    if way.file_state and (way.file_state, way.file_state.leftovers) != (state, state.leftovers):
        backend = build_backend(way.file_state, Patches())
        with failing_as(SaveError, f"Nothing was saved to {destination}"):
            backend.save(str(stage / TOKENIZER_FILE))

    notes = write_side_files(snapshot, stage, destination) if state.pipeline else []
    if way.original_files:
        copy_class_files(snapshot, stage)
    generic = generic or snapshot.is_generic
    notes += write_configs(state, twin, stage, destination, way.layout, generic=generic)
    list_tokens_for_converters(state, stage)
    if way.layout != "portable":
        notes.append(
            f"{snapshot.class_name} does not load the config that suits every release, so this "
            f"one is for transformers {VERSION}. Elsewhere, open it with Workbench(folder)."
        )
    return notes + _write_template_files(state.templates, stage, destination)


def _save_pretrained(twin: Any, state: State, stage: Path, destination: Path) -> None:
    with library_silenced(), failing_as(SaveError, f"Nothing was saved to {destination}"):
        try:
            twin.save_pretrained(str(stage))
        except NotImplementedError:  # A fast class that cannot write its slow twin's files.
            twin.save_pretrained(str(stage), legacy_format=False)
        except Exception as error:
            # A class that brings such a stage itself, as RoFormer does, also knows how to save it.
            if state.pipeline and state.pipeline.custom and not isinstance(error, OSError):
                raise SaveError(
                    f"The {joined(state.pipeline.custom)} is written in Python, and the tokenizers "
                    "library cannot save that. Put a built-in one in its place for the save."
                ) from error
            raise


def _write_template_files(
    templates: Mapping[str, str], stage: Path, destination: Path
) -> list[str]:
    """The config has them all, so the files are only for a reader that needs them.

    Before 4.52 the default's file hides the named ones, and outlives a later `save_pretrained`.
    """
    has_named = bool(set(templates) - {"default"})
    is_there = (destination / TEMPLATE_FILE).is_file()
    if has_named:
        is_needed = is_there and has_processor(destination)
    else:
        is_needed = is_there or READS_TEMPLATE_FOLDER
    if not is_needed:
        return []
    for name, text in templates.items():
        path = stage / template_path(name)
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="")
    if not has_named or "default" not in templates:
        return []
    return [
        f"The processor in this folder needs {TEMPLATE_FILE}, so transformers 4.47 to 4.51 "
        "load only the default template. Workbench(folder) opens all of them."
    ]
