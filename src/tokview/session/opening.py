"""Finds or makes the one session of a tokenizer object."""

import os
import threading
import weakref
from dataclasses import replace
from typing import Any

from tokview.backends.driver import ReadOnlyDriver
from tokview.backends.snapshot import Snapshot
from tokview.backends.wrapping import unwrap
from tokview.core.choices import Ability
from tokview.formats.hf.hub import as_local_path
from tokview.formats.hf.loading import LoadOptions
from tokview.formats.open_source import open_source
from tokview.saving.destination import recover_before_opening
from tokview.session.session import Session

_SESSIONS: "weakref.WeakValueDictionary[int, Session]" = weakref.WeakValueDictionary()
_OPENING = threading.RLock()
_IN_THE_PAST = "This is an earlier state of a tokenizer. Undo steps to edit or save it."


def open_session(source: Any, model: Any, options: LoadOptions, *, recover: bool) -> Session:
    """Opens a source, or takes a `Session` as it is, and attaches the model if there is one."""
    options_are_for_model = _is_name(model) and not _is_name(source)
    options.check_fits(model if options_are_for_model else source)
    session = source if isinstance(source, Session) else _find_or_open(source, options, recover)
    if _is_name(model):
        recover_before_opening(as_local_path(model), is_allowed=recover)
    if model is not None:
        # A revision or a subfolder belongs to one repository.
        if _is_name(source) and source != model:
            options = LoadOptions(token=options.token)
        session.attach(model, options)
    return session


def _find_or_open(source: Any, options: LoadOptions, recover: bool) -> Session:
    with _OPENING:
        tokenizer = unwrap(source)
        session = _SESSIONS.get(id(tokenizer))
        if session is None:
            if _is_name(tokenizer):
                folder = as_local_path(tokenizer) / (options.subfolder or "")
                recover_before_opening(folder, is_allowed=recover)
            session = _register(Session(open_source(tokenizer, options)))
            if _is_name(tokenizer):
                session.opened_by = (os.fspath(tokenizer), replace(options, token=None))
    if tokenizer is not source:
        session.attached.note_processor(source)
    return session


def open_copy(
    original: Session, tokenizer: Any, expected: Snapshot, model: Any, *, model_of: Session
) -> Session:
    """Opens a copy that tokview has just made as `expected`, from the original's tokenizer."""
    # Read against `expected`, its vocabulary knows the one that it was made from.
    session = _register(Session(open_source(tokenizer, LoadOptions()), expected))
    if model is not None:
        session.attach(model, LoadOptions())
    session.note_copied_from(original, model_of)
    return session


def open_earlier(snapshot: Snapshot) -> Session:
    """Opens a snapshot from a history, which can be neither edited nor saved."""
    cannot: dict[Ability, str] = {"edit": _IN_THE_PAST, "save": _IN_THE_PAST}
    snapshot = replace(snapshot.without_caches(), cannot={**cannot, **snapshot.cannot})
    return Session(ReadOnlyDriver(None, snapshot))


def _register(session: Session) -> Session:
    if session.driver.subject is not None:
        _SESSIONS[id(session.driver.subject)] = session
    return session


def _is_name(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)
