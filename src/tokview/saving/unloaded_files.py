"""What a tokenizer's own folder holds and the installed transformers did not load.

Its absence from the live object is not a removal, so a save carries it over.
"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import jinja2

from tokview.backends.compat.load_overrides import listed_beside_roles
from tokview.backends.compat.versions import (
    DROPS_LIST_BESIDE_ROLES,
    READS_TEMPLATE_FILE,
    READS_TEMPLATE_FOLDER,
    VERSION,
)
from tokview.backends.snapshot import Snapshot
from tokview.core.file_names import CONFIG_FILE, TOKENIZER_FILE, template_files
from tokview.core.files import json_object
from tokview.core.phrases import joined, quote, quoted
from tokview.core.state import State
from tokview.formats.hf.origin import holds_vocabulary, sure_origin_folder
from tokview.saving.job import Past
from tokview.templates.renaming import rename_in_template
from tokview.templates.sample_chats import unix_newlines


def with_unread(snapshot: Snapshot, past: Past, destination: Path) -> tuple[Snapshot, list[str]]:
    """The tokenizer to save, and notes."""
    state, folder = snapshot.state, sure_origin_folder(snapshot)
    if folder is None and holds_vocabulary(destination / TOKENIZER_FILE, state):
        folder = destination
    if folder is None:
        return snapshot, []
    templates, extras = _templates(folder, past, state), _extras(folder, past.start, state)
    carried = [f"the chat template {quote(name)}" for name in templates]
    carried += [f"{quoted(extras)} in all_special_tokens"] if extras else []
    if not carried:
        return snapshot, []
    whole = replace(
        state, templates={**state.templates, **templates}, extras=(*extras, *state.extras)
    )
    note = (
        f"transformers {VERSION} did not load {joined(carried)}, so that was carried over from "
        "the tokenizer's folder. Workbench(folder) opens it whole."
    )
    return snapshot.in_state(whole), [note]


def _templates(folder: Path, past: Past, now: State) -> dict[str, str]:
    start, renames = past.start, past.renames
    if READS_TEMPLATE_FOLDER or (start.templates and not now.templates):
        return {}
    found = template_files(folder)
    loaded = unix_newlines(start.templates.get("default", ""))
    if READS_TEMPLATE_FILE and found.get("default", loaded) != loaded:
        return {}  # This release would have loaded that default, so these are another's.
    unread = {n: text for n, text in found.items() if n not in {*start.templates, *now.templates}}
    if renames:
        for name, text in unread.items():
            with suppress(jinja2.TemplateSyntaxError):
                unread[name] = rename_in_template(text, renames, start.added_ids)
    return unread


def _extras(folder: Path, start: State, now: State) -> list[str]:
    if not DROPS_LIST_BESIDE_ROLES:
        return []
    listed = listed_beside_roles(json_object(folder / CONFIG_FILE))
    ids = (start.added_ids.get(text) for text in listed if text not in start.extras)
    texts = (now.added[id_].text for id_ in ids if id_ is not None and now.is_special(id_))
    return [text for text in texts if text not in now.extras]
