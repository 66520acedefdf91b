"""Carries over what a tokenizer's own folder holds and the installed transformers did not load.

The live object lacks it, but nobody has removed it, so a save must not lose it.
"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import jinja2

from tokview.backends.compat.load_overrides import read_listed_beside_roles
from tokview.backends.compat.versions import (
    DROPS_LIST_BESIDE_ROLES,
    READS_TEMPLATE_FILE,
    READS_TEMPLATE_FOLDER,
    VERSION,
)
from tokview.backends.snapshot import Snapshot
from tokview.core.file_names import CONFIG_FILE, TOKENIZER_FILE, read_template_files
from tokview.core.files import read_json_or_empty
from tokview.core.phrases import join_phrases, quote, quote_all
from tokview.core.state import State
from tokview.formats.hf.origin import find_sure_origin, holds_vocabulary
from tokview.saving.job import Provenance
from tokview.templates.renaming import rename_in_template
from tokview.templates.sample_chats import to_unix_newlines


def carry_over_unloaded(
    snapshot: Snapshot, past: Provenance, destination: Path
) -> tuple[Snapshot, list[str]]:
    """Gives the tokenizer with the templates and special tokens that did not load, and notes."""
    state = snapshot.state
    folder = find_sure_origin(snapshot)
    if folder is None and holds_vocabulary(destination / TOKENIZER_FILE, state):
        folder = destination
    if folder is None:
        return snapshot, []
    templates = _find_unloaded_templates(folder, past, state)
    extras = _find_unloaded_extras(folder, past.start, state)
    carried = [f"the chat template {quote(name)}" for name in templates]
    if extras:
        carried.append(f"{quote_all(extras)} in all_special_tokens")
    if not carried:
        return snapshot, []
    whole = replace(
        state, templates={**state.templates, **templates}, extras=(*extras, *state.extras)
    )
    note = (
        f"transformers {VERSION} did not load {join_phrases(carried)}, "
        "so that was carried over from the tokenizer's folder. Workbench(folder) opens it whole."
    )
    return snapshot.in_state(whole), [note]


def _find_unloaded_templates(folder: Path, past: Provenance, now: State) -> dict[str, str]:
    """Finds the folder's template files that did not load, and gives them the renamed tokens."""
    start = past.start
    were_all_removed = start.templates and not now.templates
    if READS_TEMPLATE_FOLDER or were_all_removed:
        return {}
    found = read_template_files(folder)
    loaded = to_unix_newlines(start.templates.get("default", ""))
    if READS_TEMPLATE_FILE and found.get("default", loaded) != loaded:
        return {}  # This release would have loaded that default, so these are another's.
    known = {*start.templates, *now.templates}
    unloaded = {name: text for name, text in found.items() if name not in known}
    if past.renames:
        for name, text in unloaded.items():
            with suppress(jinja2.TemplateSyntaxError):
                unloaded[name] = rename_in_template(text, past.renames, start.added_ids)
    return unloaded


def _find_unloaded_extras(folder: Path, start: State, now: State) -> list[str]:
    """Finds the special tokens that the config lists and that did not load, by their new names."""
    if not DROPS_LIST_BESIDE_ROLES:
        return []
    extras = []
    for listed in read_listed_beside_roles(read_json_or_empty(folder / CONFIG_FILE)):
        if listed in start.extras:
            continue
        id_ = start.added_ids.get(listed)
        if id_ is not None and now.is_special(id_):
            text = now.added[id_].text
            if text not in now.extras:
                extras.append(text)
    return extras
