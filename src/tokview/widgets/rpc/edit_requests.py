"""The edits that a click makes, and importing tokens from an uploaded file."""

import io
from typing import Any, BinaryIO, TypedDict

from tokview import InputError, parse_tokens
from tokview.core.files import check_file_size
from tokview.widgets.rpc.request import Request, reads, writes


class ImportPreview(TypedDict):
    lines: list[str]
    #: That of the first new token, or else of the first.
    first_id: int


@writes
def add(
    request: Request,
    lines: str,
    claim: bool,
    special: bool,
    promote: bool = False,
    skip_ordinary: bool = False,
    force: bool = False,
) -> list[int]:
    """Adds the typed tokens. Gives the first and the last id of those that were not skipped."""
    tokens = parse_tokens(lines)
    if not tokens:
        raise InputError("Type at least one token.")
    if claim:
        ids = request.bench.claim(tokens, force=force)
    else:
        # Special is the default and no choice of the user's, so a fix may still change it.
        ids = request.bench.add(
            tokens,
            special=None if special else False,
            promote=promote,
            skip_ordinary=skip_ordinary,
            force=force,
        )
    if skip_ordinary:
        ordinary = set(request.bench.search(ids=ids, kind="normal").ids())
        ids = [id_ for id_ in ids if id_ not in ordinary]
    if not ids:
        raise InputError("The vocabulary has all of these already.")
    return [ids[0], ids[-1]]


@writes
def rename(
    request: Request, id: int, name: str, promote: bool = False, force: bool = False
) -> None:
    """Renames a token. As in a line of new tokens, the name is trimmed unless it is quoted."""
    names = parse_tokens(name)
    if len(names) != 1:
        raise InputError("Type one name. In double quotes, it keeps its spaces and braces.")
    request.bench.rename(id, names[0], promote=promote, force=force)


@writes
def remove(request: Request, first: int, last: int, force: bool = False) -> None:
    """Removes a run of ids."""
    request.bench.remove(list(range(first, last + 1)), force=force)


@writes
def set_flags(
    request: Request,
    first: int,
    last: int,
    flags: dict[str, bool],
    promote: bool = False,
    force: bool = False,
) -> None:
    """Sets flags on a run of ids."""
    options: dict[str, Any] = {**flags, "promote": promote, "force": force}
    request.bench.set_flags(list(range(first, last + 1)), **options)


@writes
def set_role(
    request: Request, role: str, id: int | None, promote: bool = False, force: bool = False
) -> None:
    """Gives a role to a token, or to none."""
    request.bench.set_role(role, id, promote=promote, force=force)


@writes
def configure(
    request: Request, settings: dict[str, str | int | bool | None], force: bool = False
) -> None:
    """Changes settings."""
    options: dict[str, Any] = {**settings, "force": force}
    request.bench.configure(**options)


@writes
def undo(request: Request, force: bool = False) -> str:
    """Takes back the last step, and gives its description."""
    return request.bench.undo(force=force).description


@writes
def redo(request: Request, force: bool = False) -> str:
    """Brings back the step that was undone last, and gives its description."""
    return request.bench.redo(force=force).description


@writes
def sync_model(request: Request, force: bool = False) -> None:
    """Brings the model into step, or only its ids if its rows cannot be read."""
    model = request.bench.summary().model
    request.bench.sync_model(ids_only=not (model and model.has_rows), force=force)


@reads
def upload(request: Request, offset: int, slot: str = "") -> None:
    """Takes one chunk of a file from the message's buffers. A large message gets no reply."""
    received = request.widget.uploads.setdefault(request.display + slot, bytearray())
    if offset not in (0, len(received)):
        raise InputError("A part of the file went missing. Choose it again.")
    chunk = b"".join(request.buffers)
    check_file_size("The file", offset + len(chunk))
    received[offset:] = chunk


def open_upload(request: Request, name: str, slot: str = "") -> BinaryIO:
    """Opens the file that this display has uploaded."""
    if request.display + slot not in request.widget.uploads:
        raise InputError("The file went missing. Choose it again.")
    file = io.BytesIO(request.widget.uploads[request.display + slot])
    file.name = name
    return file


@reads
def import_preview(
    request: Request,
    name: str,
    claim: bool,
    special: bool,
    skip_ordinary: bool,
    encoding: str | None = None,
) -> ImportPreview:
    """Tells what importing the uploaded file would do."""
    plan = request.bench.preview_import(
        open_upload(request, name),
        encoding=encoding,
        claim=claim,
        special=special,
        skip_ordinary=skip_ordinary,
    )
    first_token = plan.new[0] if plan.new else plan.tokens[0]
    return {"lines": plan.lines(), "first_id": plan.ids[first_token]}


@writes
def import_tokens(
    request: Request,
    name: str,
    claim: bool,
    special: bool,
    skip_ordinary: bool,
    encoding: str | None = None,
    promote: bool = False,
    force: bool = False,
) -> None:
    """Imports the uploaded file."""
    request.bench.import_tokens(
        open_upload(request, name),
        encoding=encoding,
        claim=claim,
        special=special,
        skip_ordinary=skip_ordinary,
        promote=promote,
        force=force,
    )
    del request.widget.uploads[request.display]
