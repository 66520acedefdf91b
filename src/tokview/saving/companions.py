"""The files that make a model whole and that its `save_pretrained` does not write.

They are sentence-transformers' modules, and a processor that was not opened as an object.
"""

import filecmp
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import jinja2

from tokview.core.errors import InputError, SaveError
from tokview.core.file_names import PROCESSOR_TEMPLATE
from tokview.core.files import json_object
from tokview.core.json_splice import spliced
from tokview.formats.processor_files import token_texts
from tokview.model.home import Home
from tokview.model.reading import is_plain_language_model
from tokview.saving.job import Job
from tokview.saving.model_files import ModelFiles
from tokview.templates.renaming import rename_in_template, renamer

Listing = Callable[[Home], list[str]]


def stage_companions(job: Job, staged: ModelFiles, destination: Path, *, is_other: bool) -> None:
    """Adds them to `staged`. A folder keeps its own, unless it held another model."""
    homes = [Home(job.opened.folder, job.opened.repository)] if job.opened else []
    if job.with_model and job.home:
        homes.insert(0, Home(job.home.folder, job.home.repository))
    if not job.with_model or is_plain_language_model(job.model):
        homes = [Home(home.folder) for home in homes]  # Nothing is worth asking the hub for.
    replaces_model = is_other and job.with_model
    try:
        if job.with_model:
            _stage(Home.module_files, homes[:1], staged, destination, replaces_model)
        if job.processor is None:
            _stage(Home.processor_files, homes, staged, destination, replaces_model)
            _follow_edits(job, staged, destination)
    except InputError as error:
        raise SaveError(f"Nothing was saved. {error}") from None
    if failed := next((home for home in homes if home.failure), None):
        staged.notes.append(
            f"If {failed.repository} has a processor or sentence-transformers modules that are not "
            f"in the cache, they are missing here. {failed.failure}"
        )


def _stage(
    listing: Listing, homes: list[Home], staged: ModelFiles, destination: Path, is_other: bool
) -> None:
    present = listing(Home(destination))
    if present and not is_other:
        return
    wanted: dict[str, Path] = {}
    for home in homes:
        wanted = wanted or {name: home.folder / name for name in listing(home)}
    staged.outdated += [name for name in present if name not in wanted]
    for name, source in wanted.items():
        if (destination / name).is_file():
            if filecmp.cmp(source, destination / name, shallow=False):
                continue
            staged.outdated.append(name)
        (staged.folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, staged.folder / name)


def _follow_edits(job: Job, staged: ModelFiles, destination: Path) -> None:
    """Gives the processor's files the present names of tokens, as an opened processor gets them."""
    kept = [name for name in Home(destination).processor_files() if name not in staged.outdated]
    paths = {name: destination / name for name in kept}
    paths |= {path.name: path for path in staged.folder.glob("*processor_config.json")}
    if (staged.folder / PROCESSOR_TEMPLATE).exists():
        paths[PROCESSOR_TEMPLATE] = staged.folder / PROCESSOR_TEMPLATE
    for name, path in paths.items():
        if changes := _changed_values(job, json_object(path)):
            text = path.read_text(encoding="utf-8-sig")
            for key, value in changes.items():
                text = spliced(text, [key], value)
            (staged.folder / name).write_text(text, encoding="utf-8")
            if path.parent == destination:
                staged.replaced.append(name)


def _changed_values(job: Job, config: dict[str, object]) -> dict[str, str]:
    start, renames = job.past.start, job.past.former_names
    values: dict[str, str] = {}
    if renames:
        rename = renamer(renames, start.added_ids)
        values = {key: rename(text) for key, text in token_texts(config).items()}
    template = config.get("chat_template")
    if isinstance(template, str) and template == start.templates.get("default"):
        values["chat_template"] = job.snapshot.state.templates.get("default", template)
    elif isinstance(template, str) and renames:
        with suppress(jinja2.TemplateSyntaxError):
            values["chat_template"] = rename_in_template(template, renames, start.added_ids)
    return {key: value for key, value in values.items() if value != config[key]}
