"""Writes a history as a Python script."""

import sys
from typing import Any

from tokview.formats.example import FOLDER as EXAMPLE_FOLDER
from tokview.formats.hf.loading import LoadOptions
from tokview.session.session import Session


def write_script(session: Session, *, standalone: bool) -> str:
    """Writes the Python that repeats the steps, on `tok` or else on what the user really has."""
    done = session.history.done
    body = [entry.step.code for entry in done]
    needs_processor = any("processor" in entry.step.changed for entry in done)
    needs_model = any(entry.needs_model for entry in done)
    arguments = ["tok", "model=model"] if needs_model else ["tok"]
    if standalone:
        arguments = _write_arguments(session, needs_model, needs_processor)
    opening = f"bench = Workbench({', '.join(arguments)})"
    if needs_processor and arguments[0] == "tok":
        opening += "  # tok must be the processor, so that it changes too"
    names = "Workbench, example_tokenizer" if "example_tokenizer()" in arguments else "Workbench"
    imports = [f"from tokview import {names}"]
    if any("AddedToken(" in code for code in body):
        imports.insert(0, "from tokenizers import AddedToken")
    return "\n".join([*imports, "", opening, *body, ""])


def _write_arguments(session: Session, needs_model: bool, needs_processor: bool) -> list[str]:
    attached = session.attached
    holder = attached.processor if needs_processor else session.driver.subject
    origin = session.history.start.origin
    if session.opened_by:
        name, options = session.opened_by
        source, *keywords = repr(name), *_write_options(options)
    else:
        by_origin = "example_tokenizer()" if origin == str(EXAMPLE_FOLDER) else repr(origin)
        can_load = bool(origin) and not needs_processor
        source, keywords = _find_variable(holder) or (by_origin if can_load else "tok"), []
    files = attached.checkpoint
    if needs_model and files and (not session.opened_by or files.folder != session.driver.folder):
        keywords.insert(0, f"model={files.name!r}")
    elif needs_model and not files:
        keywords.insert(0, f"model={_find_variable(attached.model) or 'model'}")
    return [source, *keywords]


def _write_options(options: LoadOptions) -> list[str]:
    """Writes the options of a load. An access token never goes into a script."""
    names = ("revision", "subfolder", "pattern", "trust_remote_code")
    return [f"{name}={value!r}" for name in names if (value := getattr(options, name))]


def _find_variable(value: Any) -> str | None:
    """Finds a variable of the notebook that holds this very object. IPython's own begin with _."""
    variables = list(vars(sys.modules["__main__"]).items())
    names = (name for name, held in variables if held is value and not name.startswith("_"))
    return next(names, None) if value is not None else None
