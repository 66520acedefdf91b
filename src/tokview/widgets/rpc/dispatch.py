"""Answers every message of the browser: with a result, an error, or how far its job is."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypedDict

from tokview import InputError, Outcome, TokviewError
from tokview.core.errors import EncodingError, Remedy
from tokview.core.phrases import quote
from tokview.core.report import Report
from tokview.widgets.rpc import (
    bundles,
    chat_mode,
    compare_mode,
    corpus_tab,
    dataset_view,
    diff_view,
    edit_requests,
    model_runs,
    playground_tab,
    review_and_save,
    size_panel,
    special_tab,
    stages,
    surgery,
    vocabulary_tab,
)
from tokview.widgets.rpc.jobs import Job, Stopped
from tokview.widgets.rpc.request import METHODS, Request, WidgetState

#: Importing a module registers its handlers.
HANDLER_MODULES = (
    bundles,
    chat_mode,
    compare_mode,
    corpus_tab,
    dataset_view,
    diff_view,
    edit_requests,
    model_runs,
    playground_tab,
    review_and_save,
    size_panel,
    special_tab,
    stages,
    surgery,
    vocabulary_tab,
)
#: After one of these, a freed id may come to stand for another token.
_WRITES_THAT_FREE_IDS = ("remove", "undo", "redo")
#: A handler that takes a token by its id must call that parameter one of these.
_ID_PARAMETERS = {"id", "first"}
_VERBS = {"undo": "Undid", "redo": "Redid"}


class Failure(TypedDict):
    message: str
    remedy: Remedy | None
    line: int | None
    #: Whether a choice of encodings is the way out.
    needs_encoding: bool


class Feedback(TypedDict):
    """What a write says beside its control."""

    did: list[str]
    notes: list[str]


def dispatch(widget: WidgetState, message: Any, buffers: Sequence[bytes] = ()) -> dict[str, Any]:
    """Answers a request, `{id, method, params, revision, display}`, or a poll, `{id, poll, stop}`.

    The reply has `id`, and one of `result`, `error` and `work`. It has the `revision` unless it
    answers the poll of a read or of a running write. The result of a write comes with `Feedback`.
    """
    if not isinstance(message, dict):
        message = {}
    reply: dict[str, Any] = {"id": message.get("id")}
    try:
        if "poll" in message:
            # A poll must not touch the workbench, whose lock a write may be holding.
            job = widget.jobs.find(message["poll"])
            if message.get("stop"):
                job.stop()
            return reply | _poll(widget, job)
        if str(message.get("method")) not in METHODS:
            raise InputError(f"Unknown request {quote(message.get('method'))}. Reload the page.")
        widget.jobs.wait_for_write()  # So that clicks take effect in the order they were made.
        reply["revision"] = widget.bench.revision
        request = Request(widget, reply["revision"], str(message.get("display")), buffers)
        return reply | _handle(request, message)
    except SystemExit:
        raise
    except BaseException as error:  # Also an interrupt, and a Rust panic.
        return reply | {"error": _describe_failure(error)}


def _handle(request: Request, message: dict[str, Any]) -> dict[str, Any]:
    method = METHODS[message["method"]]
    if method.kind != "read":  # It may change the rows that a run is reading.
        request.widget.jobs.end_model_runs()
    if method.kind == "write":
        return _write(request, message)
    if method.kind == "long write":
        result: Any = request.widget.jobs.write(
            lambda job: _write(
                replace(
                    request, progress=job.report, show_partial=partial(setattr, job, "partial")
                ),
                message,
            )
        )
    else:
        result = method.handler(request, **message.get("params", {}))
    if isinstance(result, Job):
        return _poll(request.widget, result)
    return {"result": _to_wire(result)}


def _poll(widget: WidgetState, job: Job[Any]) -> dict[str, Any]:
    work = job.poll()
    if work is not None:
        return {"work": work}
    if not job.is_write:
        return {"result": _to_wire(job.answer())}
    widget.jobs.forget_write(job)
    reply: dict[str, Any] = job.answer()  # That of a write is the whole reply, from `_write`.
    return reply


def _write(request: Request, message: dict[str, Any]) -> dict[str, Any]:
    """Makes a write unless it is stale, and gives its reply with the revision that it leaves."""
    name = message["method"]
    params = message.get("params", {})
    bench = request.bench
    own_writes = request.widget.own_writes
    has_ids = not _ID_PARAMETERS.isdisjoint(params)
    expected = own_writes.catch_up(message.get("revision", -1), has_ids=has_ids)
    try:
        with bench.outcomes(expected) as outcomes:
            span_before = bench.summary().span
            result = METHODS[name].handler(request, **params)
            after = bench.summary()
            has_freed_ids = name in _WRITES_THAT_FREE_IDS and after.span != span_before
            own_writes.record(expected, after.revision, has_freed_ids=has_freed_ids)
        reply = {"result": _to_wire(result), **_describe_outcomes(name, outcomes)}
    except SystemExit:
        raise
    except BaseException as error:
        reply = {"error": _describe_failure(error)}
    return {**reply, "revision": bench.revision}


def _to_wire(value: Any) -> Any:
    """Converts the public results in a handler's answer to plain data."""
    if type(value) is dict:
        return {key: _to_wire(item) for key, item in value.items()}
    if type(value) is list:
        return [_to_wire(item) for item in value]
    return value.to_dict() if isinstance(value, Report) else value


def _describe_outcomes(name: str, outcomes: list[Outcome]) -> Feedback:
    did: list[str] = []
    notes: list[str] = []
    for outcome in outcomes:
        step = outcome.step
        # Undoing a change from outside gives a note that already names the step.
        if step is not None and not (name == "undo" and step.outside):
            did.append(f"{_VERBS.get(name, 'Done')}: {step.description}")
        did += outcome.remarks
        notes += outcome.notes
    if not did and not notes:
        did.append("It was so already.")
    return {"did": did, "notes": notes}


def _describe_failure(error: BaseException) -> Failure:
    if isinstance(error, Stopped):
        message = "Stopped."
    elif isinstance(error, KeyboardInterrupt):
        message = "The kernel was interrupted."
    elif isinstance(error, TokviewError):
        message = error.reason
    else:
        logging.getLogger("tokview").error("A request failed", exc_info=error)
        message = f"Unexpected {type(error).__name__}: {error}"
    return {
        # A lone surrogate in the text would make the kernel drop the whole reply.
        "message": message.encode(errors="backslashreplace").decode(),
        "remedy": getattr(error, "remedy", None),
        "line": getattr(error, "line", None),
        "needs_encoding": isinstance(error, EncodingError),
    }
