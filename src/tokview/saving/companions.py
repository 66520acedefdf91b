"""Stages the files that make a model whole and that its `save_pretrained` does not write.

They are sentence-transformers' modules, and a processor that was not opened as an object.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import jinja2

from tokview.core.errors import InputError, SaveError
from tokview.core.file_names import PROCESSOR_FILES, PROCESSOR_TEMPLATE
from tokview.core.files import parse_json
from tokview.core.json_text import splice_json
from tokview.core.state import State
from tokview.formats.hf.processor_files import pick_token_texts
from tokview.formats.hf.weights_files import find_weights_files
from tokview.model.files.home import ModelFolder
from tokview.model.live.inspection import is_plain_language_model
from tokview.saving.job import Provenance, SaveRequest
from tokview.saving.model_files import ModelFiles
from tokview.saving.occupant import Occupant
from tokview.templates.renaming import make_renamer, rename_in_template

#: The content of files, by their relative names.
Files = Mapping[str, bytes]


def stage_companions(
    request: SaveRequest, staged: ModelFiles, destination: Path, occupant: Occupant
) -> None:
    """Adds the companions to `staged`. If there are none to bring, a folder keeps its own."""
    homes = _list_homes(request, destination)
    readers: list[Callable[[ModelFolder], Files]] = []
    if request.with_model:
        readers.append(ModelFolder.read_module_files)
    if request.processor is None:
        readers.append(ModelFolder.read_processor_files)
    displaces_another_model = request.with_model and occupant.is_other
    try:
        for read in readers:
            present = read(ModelFolder(destination))
            wanted = _read_first(read, homes)
            if not wanted and not displaces_another_model:
                wanted = present
            staged.outdated += [name for name in present if name not in wanted]
            for name, content in wanted.items():
                _stage_file(request, name, content, staged, destination)
    except InputError as error:
        raise SaveError(f"Nothing was saved. {error}") from None
    for home in homes:
        if home.failure:
            staged.notes.append(
                f"If {home.repository} has a processor or sentence-transformers modules that are "
                f"not in the cache, they are missing here. {home.failure}"
            )
            break


def _list_homes(request: SaveRequest, destination: Path) -> list[ModelFolder]:
    """Lists the folders that the companions may come from, the best first."""
    if request.with_model:
        online = request.model is None or not is_plain_language_model(request.model)
        own = request.checkpoint.home if request.checkpoint else request.home
        return [home.copy_for_retry(online=online) for home in (own, request.opened) if home]
    if request.opened and not find_weights_files(destination):
        return [request.opened.copy_for_retry(online=False)]
    return []


def _read_first(read: Callable[[ModelFolder], Files], homes: list[ModelFolder]) -> Files:
    """Reads the files of the first home that has any."""
    for home in homes:
        if files := read(home):
            return files
    return {}


def _stage_file(
    request: SaveRequest, name: str, original: bytes, staged: ModelFiles, destination: Path
) -> None:
    """Stages one file with the edits in it, unless the destination has just that already."""
    content = _apply_edits(request, name, original)
    if (destination / name).is_file():
        theirs = (destination / name).read_bytes()
        if theirs == content:
            return
        is_earlier_version = _apply_edits(request, name, theirs) == content
        if is_earlier_version:
            staged.replaced.append(name)
        else:
            staged.outdated.append(name)
    (staged.folder / name).parent.mkdir(parents=True, exist_ok=True)
    (staged.folder / name).write_bytes(content)


def _apply_edits(request: SaveRequest, name: str, content: bytes) -> bytes:
    """Gives a processor's file the present names of tokens, as an opened processor gets them."""
    if name not in (*PROCESSOR_FILES, PROCESSOR_TEMPLATE):
        return content
    with suppress(InputError, UnicodeError):  # The checks report a file that is broken.
        text = content.decode("utf-8-sig")
        config = parse_json(name, text)
        if not isinstance(config, dict):
            return content
        if changes := _find_changed_values(config, request.past, request.snapshot.state):
            for key, value in changes.items():
                text = splice_json(text, [key], value)
            return text.encode()
    return content


def _find_changed_values(config: dict[str, Any], past: Provenance, state: State) -> dict[str, str]:
    """Finds the token names and the template in a processor's config that the edits change."""
    renames = _find_renames(past, state)
    values: dict[str, str] = {}
    if renames:
        rename = make_renamer(renames, past.start.added_ids)
        values = {key: rename(text) for key, text in pick_token_texts(config).items()}
    template = config.get("chat_template")
    if isinstance(template, str):
        is_shared = any(template == version.templates.get("default") for version in past.versions)
        if is_shared and "default" in state.templates:
            values["chat_template"] = state.templates["default"]
        elif renames:
            with suppress(jinja2.TemplateSyntaxError):
                values["chat_template"] = rename_in_template(
                    template, renames, past.start.added_ids
                )
    return {key: value for key, value in values.items() if value != config[key]}


def _find_renames(past: Provenance, state: State) -> dict[str, str]:
    """Maps each name that a token had in some version, and that is gone, to its present one."""
    renames = {}
    for id_ in past.renamed_ids:
        present = state.token(id_)
        for version in past.versions:
            former = version.token(id_)
            if present and former and state.id_of(former) is None:
                renames[former] = present
    return renames
