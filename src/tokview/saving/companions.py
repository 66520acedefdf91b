"""The files that make a model whole and that its `save_pretrained` does not write.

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
from tokview.core.json_text import spliced
from tokview.formats.hf.processor_files import token_texts
from tokview.formats.hf.weights_files import weights_files
from tokview.model.files.home import Home
from tokview.model.live.inspection import is_plain_language_model
from tokview.saving.job import Job
from tokview.saving.model_files import ModelFiles
from tokview.templates.renaming import rename_in_template, renamer

Files = Mapping[str, bytes]


def stage_companions(job: Job, staged: ModelFiles, destination: Path, *, is_other: bool) -> None:
    """Adds them to `staged`. Where there are none to bring, a folder keeps its own model's."""
    if job.with_model:
        homes = [home for home in (job.home, job.opened) if home]
        homes = [home.anew(online=not is_plain_language_model(job.model)) for home in homes]
    elif job.opened and not weights_files(destination):
        homes = [job.opened.anew(online=False)]
    else:
        homes = []
    kinds: list[Callable[[Home], Files]] = [Home.modules] if job.with_model else []
    if job.processor is None:
        kinds.append(Home.processor)
    try:
        for read in kinds:
            present = read(Home(destination))
            kept = {} if is_other and job.with_model else present
            _stage(job, next(filter(None, map(read, homes)), kept), present, staged, destination)
    except InputError as error:
        raise SaveError(f"Nothing was saved. {error}") from None
    if failed := next((home for home in homes if home.failure), None):
        staged.notes.append(
            f"If {failed.repository} has a processor or sentence-transformers modules that are not "
            f"in the cache, they are missing here. {failed.failure}"
        )


def _stage(job: Job, wanted: Files, present: Files, staged: ModelFiles, destination: Path) -> None:
    staged.outdated += [name for name in present if name not in wanted]
    for name, original in wanted.items():
        content = _with_edits(job, name, original)
        if (destination / name).is_file():
            if (theirs := (destination / name).read_bytes()) == content:
                continue
            is_earlier = _with_edits(job, name, theirs) == content
            (staged.replaced if is_earlier else staged.outdated).append(name)
        (staged.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (staged.folder / name).write_bytes(content)


def _with_edits(job: Job, name: str, content: bytes) -> bytes:
    """Gives a processor's file the present names of tokens, as an opened processor gets them."""
    if name not in (*PROCESSOR_FILES, PROCESSOR_TEMPLATE):
        return content
    with suppress(InputError, UnicodeError):  # The checks report a file that is broken.
        text = content.decode("utf-8-sig")
        config = parse_json(name, text)
        if isinstance(config, dict) and (changes := _changed_values(job, config)):
            for key, value in changes.items():
                text = spliced(text, [key], value)
            return text.encode()
    return content


def _changed_values(job: Job, config: dict[str, Any]) -> dict[str, str]:
    past, state = job.past, job.snapshot.state
    renames: dict[str, str] = {}
    for id_ in past.renamed_ids:
        for former in (version.token(id_) for version in past.versions):
            if former and state.id_of(former) is None and (present := state.token(id_)):
                renames[former] = present
    values: dict[str, str] = {}
    if renames:
        rename = renamer(renames, past.start.added_ids)
        values = {key: rename(text) for key, text in token_texts(config).items()}
    template = config.get("chat_template")
    is_shared = any(template == version.templates.get("default") for version in past.versions)
    if isinstance(template, str) and is_shared and "default" in state.templates:
        values["chat_template"] = state.templates["default"]
    elif isinstance(template, str) and renames:
        with suppress(jinja2.TemplateSyntaxError):
            values["chat_template"] = rename_in_template(template, renames, past.start.added_ids)
    return {key: value for key, value in values.items() if value != config[key]}
