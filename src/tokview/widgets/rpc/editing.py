"""Edits, imports and saving."""

import base64
from typing import TypedDict

from tokview.backends.compat.attributes import stored_templates
from tokview.core.errors import InputError
from tokview.core.files import check_file_size
from tokview.edits.token_lists import parse_tokens
from tokview.importing.plan import Placing, plan_import
from tokview.saving.notes import Remark
from tokview.session.session import FROZEN_ROWS
from tokview.widgets.rpc.request import Peer, reads, writes


class ImportPreview(TypedDict):
    lines: list[str]


class Destination(TypedDict):
    folder: str
    exists: bool
    replaces: list[str]
    set_aside: list[tuple[str, str]]


class Saved(TypedDict):
    folder: str
    written: list[str]
    set_aside: list[tuple[str, str]]
    notes: list[str]
    remarks: list[str]


@writes
def add(
    peer: Peer,
    lines: str,
    claim: bool,
    special: bool,
    promote: bool = False,
    skip_ordinary: bool = False,
    force: bool = False,
) -> list[int]:
    """The first and the last id, of the tokens that were not skipped."""
    tokens = parse_tokens(lines)
    if not tokens:
        raise InputError("Type at least one token.")
    if claim:
        ids = peer.bench.claim(tokens, force=force)
    else:
        ids = peer.bench.add(
            tokens, special=special, promote=promote, skip_ordinary=skip_ordinary, force=force
        )
    added = [id_ for id_ in ids if id_ in peer.session.history.current.state.added]
    if not added:
        raise InputError("The vocabulary has all of these already.")
    return [added[0], added[-1]]


@writes
def rename(peer: Peer, id: int, name: str, promote: bool = False, force: bool = False) -> None:
    peer.bench.rename(id, name, promote=promote, force=force)


def _texts(peer: Peer, first: int, last: int) -> list[str | int]:
    """By name, which makes the generated code readable."""
    return [peer.snapshot.state.token(id_) or id_ for id_ in range(first, last + 1)]


@writes
def remove(peer: Peer, first: int, last: int, force: bool = False) -> None:
    peer.bench.remove(_texts(peer, first, last), force=force)


@writes
def set_flags(
    peer: Peer,
    first: int,
    last: int,
    flags: dict[str, bool],
    promote: bool = False,
    force: bool = False,
) -> None:
    peer.bench.set_flags(_texts(peer, first, last), promote=promote, force=force, **flags)


@writes
def set_role(
    peer: Peer, role: str, id: int | None, promote: bool = False, force: bool = False
) -> None:
    token = None if id is None else _texts(peer, id, id)[0]
    peer.bench.set_role(role, token, promote=promote, force=force)


@writes
def configure(
    peer: Peer, settings: dict[str, str | int | bool | None], force: bool = False
) -> None:
    peer.bench.configure(force=force, **settings)


@writes
def set_template(peer: Peer, name: str, source: str) -> None:
    """An empty source removes that template."""
    templates = {**peer.snapshot.state.templates, name: source}
    kept = {key: text for key, text in templates.items() if text.strip()}
    peer.bench.configure(chat_template=stored_templates(kept))


@writes
def undo(peer: Peer) -> str:
    return peer.session.undo().description


@writes
def redo(peer: Peer) -> str:
    return peer.session.redo().description


@writes
def sync_model(peer: Peer) -> str | None:
    """A warning, if there is one."""
    peer.bench.sync_model()
    done = peer.session.history.done
    change = done[-1].model_change if done else None
    return FROZEN_ROWS if change and change.leaves_frozen_rows else None


@reads
def upload(peer: Peer, offset: int, base64_chunk: str) -> None:
    """A file comes in chunks, because a large message gets no reply."""
    if offset not in (0, len(peer.upload)):
        raise InputError("A part of the file went missing. Choose it again.")
    chunk = base64.b64decode(base64_chunk)
    check_file_size("The file", offset + len(chunk))
    peer.upload[offset:] = chunk


@reads
def import_preview(
    peer: Peer, name: str, claim: bool, special: bool, skip_ordinary: bool
) -> ImportPreview:
    placing = Placing(claim, special, skip_ordinary)
    plan = plan_import(peer.snapshot, name, bytes(peer.upload), placing)
    return {"lines": plan.rehearsed(peer.snapshot).lines()}


@writes
def import_tokens(
    peer: Peer,
    name: str,
    claim: bool,
    special: bool,
    skip_ordinary: bool,
    promote: bool = False,
    force: bool = False,
) -> int:
    """The first token's id."""
    placing = Placing(claim, special, skip_ordinary)
    plan = plan_import(peer.snapshot, name, bytes(peer.upload), placing)
    peer.session.apply(plan.edit(promote=promote, force=force))
    peer.upload.clear()
    return plan.ids[(plan.new or plan.tokens)[0]]


@reads
def destination(peer: Peer, path: str) -> Destination:
    plan = peer.bench.preview_save(path)
    return {
        "folder": str(plan.path),
        "exists": plan.path.exists(),
        "replaces": plan.replaced,
        "set_aside": list(plan.set_aside.items()),
    }


@writes
def save(peer: Peer, path: str, generic_class: bool = False) -> Saved:
    report = peer.session.save(path, generic=generic_class, progress=peer.progress)
    return {
        "folder": str(report.path),
        "written": report.written,
        "set_aside": list(report.set_aside.items()),
        "notes": [note for note in report.notes if not isinstance(note, Remark)],
        "remarks": [note for note in report.notes if isinstance(note, Remark)],
    }
