"""Answers every request, with a result or an error."""

import logging
from typing import Any, TypedDict

from tokview.backends.library_errors import is_failure
from tokview.core.errors import InputError, Remedy, TokviewError
from tokview.core.phrases import quote
from tokview.widgets.rpc import changes, checks, dataset, editing, playground, special, vocabulary
from tokview.widgets.rpc.request import METHODS, Peer

#: Importing a module registers its handlers.
HANDLER_MODULES = (changes, checks, dataset, editing, playground, special, vocabulary)


class Failure(TypedDict):
    message: str
    remedy: Remedy | None
    line: int | None


def dispatch(peer: Peer, request: Any) -> dict[str, Any]:
    """`{id, method, params, revision}` gets `{id, revision, result}` or `{id, error}`."""
    request = request if isinstance(request, dict) else {}
    try:
        method = METHODS.get(str(request.get("method")))
        if method is None:
            raise InputError(f"Unknown request {quote(request.get('method'))}. Reload the page.")
        params, session = request.get("params", {}), peer.session
        if method.writes:
            with session.at_revision(request.get("revision", -1)):
                result = method.handler(peer, **params)
                revision = session.history.revision
        else:
            session.look(glance=True)
            revision = session.history.revision
            result = method.handler(peer, **params)
        return {"id": request.get("id"), "revision": revision, "result": result}
    except BaseException as error:
        if not is_failure(error) and not isinstance(error, KeyboardInterrupt):
            raise
        return {"id": request.get("id"), "error": _failure(error)}


def _failure(error: BaseException) -> Failure:
    if isinstance(error, KeyboardInterrupt):
        message = "The kernel was interrupted."
    elif isinstance(error, TokviewError):
        message = error.reason
    else:
        logging.getLogger("tokview").debug("A request failed", exc_info=error)
        message = f"Unexpected {type(error).__name__}: {error}"
    return {
        # A lone surrogate in the text would make the kernel drop the whole reply.
        "message": message.encode(errors="backslashreplace").decode(),
        "remedy": getattr(error, "remedy", None),
        "line": getattr(error, "line", None),
    }
