"""Answers every request, with a result or an error."""

import logging
from collections.abc import Callable, Sequence
from typing import Any, TypedDict

from tokview import InputError, TokviewError
from tokview.core.errors import Remedy
from tokview.core.json_ready import PlainData
from tokview.core.phrases import quote
from tokview.widgets.rpc import changes, checks, dataset, editing, playground, special, vocabulary
from tokview.widgets.rpc.request import METHODS, Request, WidgetState

#: Importing a module registers its handlers.
HANDLER_MODULES = (changes, checks, dataset, editing, playground, special, vocabulary)


class Failure(TypedDict):
    message: str
    remedy: Remedy | None
    line: int | None


def dispatch(
    widget: WidgetState,
    message: Any,
    buffers: Sequence[bytes] = (),
    progress: Callable[[str], None] | None = None,
) -> dict[str, Any]:
    """The reply is `{id, revision, result, notes}` or `{id, error}`."""
    message = message if isinstance(message, dict) else {}
    try:
        method = METHODS.get(str(message.get("method")))
        if method is None:
            raise InputError(f"Unknown request {quote(message.get('method'))}. Reload the page.")
        bench, params = widget.bench, message.get("params", {})
        request = Request(widget, bench.revision, str(message.get("display")), buffers, progress)
        revision, notes = request.revision, []
        if method.writes:
            with bench.outcomes(message.get("revision", -1)) as outcomes:
                result = method.handler(request, **params)
                revision = bench.revision
            notes = [note for outcome in outcomes for note in outcome.notes]
        else:
            result = method.handler(request, **params)
        result = result.to_dict() if isinstance(result, PlainData) else result
        return {"id": message.get("id"), "revision": revision, "result": result, "notes": notes}
    except SystemExit:
        raise
    except BaseException as error:  # Also an interrupt, and a Rust panic.
        return {"id": message.get("id"), "error": _failure(error)}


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
    }
