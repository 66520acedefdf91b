"""Answers every request, with a result or an error."""

import logging
from collections.abc import Sequence
from typing import Any, TypedDict

from tokview import InputError, Outcome, TokviewError
from tokview.core.errors import EncodingError, Remedy
from tokview.core.phrases import quote
from tokview.core.progress import Progress
from tokview.core.report import Report
from tokview.widgets.rpc import (
    chat_mode,
    compare_mode,
    corpus_tab,
    dataset_view,
    diff_view,
    edit_requests,
    playground_tab,
    review_and_save,
    size_panel,
    special_tab,
    vocabulary_tab,
)
from tokview.widgets.rpc.request import METHODS, Request, WidgetState

#: Importing a module registers its handlers.
HANDLER_MODULES = (
    chat_mode,
    compare_mode,
    corpus_tab,
    dataset_view,
    diff_view,
    edit_requests,
    size_panel,
    playground_tab,
    review_and_save,
    special_tab,
    vocabulary_tab,
)


class Failure(TypedDict):
    message: str
    remedy: Remedy | None
    line: int | None
    #: Whether a choice of encodings is the way out.
    needs_encoding: bool


class Told(TypedDict):
    """What a write answers, beside its control."""

    did: list[str]
    notes: list[str]


def dispatch(
    widget: WidgetState,
    message: Any,
    buffers: Sequence[bytes] = (),
    progress: Progress | None = None,
) -> dict[str, Any]:
    """The reply has `id`, `revision`, and `result` or `error`. That of a write is also a `Told`."""
    message = message if isinstance(message, dict) else {}
    reply: dict[str, Any] = {"id": message.get("id")}
    try:
        name = str(message.get("method"))
        if name not in METHODS:
            raise InputError(f"Unknown request {quote(message.get('method'))}. Reload the page.")
        reply["revision"] = revision = widget.bench.revision
        request = Request(widget, revision, str(message.get("display")), buffers, progress)
        params = message.get("params", {})
        if METHODS[name].writes:
            result = _write(request, name, params, message.get("revision", -1), reply)
        else:
            result = METHODS[name].handler(request, **params)
        return reply | {"result": result.to_dict() if isinstance(result, Report) else result}
    except SystemExit:
        raise
    except BaseException as error:  # Also an interrupt, and a Rust panic.
        return reply | {"error": _failure(error)}


def _write(request: Request, name: str, params: Any, seen: int, reply: dict[str, Any]) -> Any:
    bench, own = request.bench, request.widget.own_writes
    expected = own.caught_up(seen, names_ids=not {"id", "first"}.isdisjoint(params))
    try:
        with bench.outcomes(expected) as outcomes:
            span = bench.summary().span
            result = METHODS[name].handler(request, **params)
            now = bench.summary()
            moved_ids = name in ("remove", "undo", "redo") and now.span != span
            own.record(expected, now.revision, moved_ids=moved_ids)
    finally:
        reply["revision"] = bench.revision
    reply |= _told(name, outcomes)
    return result


def _told(name: str, outcomes: list[Outcome]) -> Told:
    verb, did = {"undo": "Undid", "redo": "Redid"}.get(name, "Done"), []
    for outcome in outcomes:
        is_in_notes = name == "undo" and outcome.step and outcome.step.outside
        if outcome.step and not is_in_notes:
            did.append(f"{verb}: {outcome.step.description}")
        did += outcome.remarks
    notes = [note for outcome in outcomes for note in outcome.notes]
    return {"did": did if did or notes else ["It was so already."], "notes": notes}


def _failure(error: BaseException) -> Failure:
    if isinstance(error, KeyboardInterrupt):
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
