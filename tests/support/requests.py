"""Asks a widget's kernel side what the browser would."""

import json

from tokview.widgets.rpc.dispatch import dispatch

TEXT = {
    "pair": None,
    "add_special_tokens": True,
    "max_length": None,
    "truncation": False,
    "padding": False,
}


def send(widget, buffers=(), **message):
    """Sends one message, and gives the reply as it would arrive."""
    reply = dispatch(widget, {"id": "7", **message}, buffers)
    assert reply["id"] == "7"
    return json.loads(json.dumps(reply, ensure_ascii=False, allow_nan=False).encode())


def start(widget, method, revision=None, display="first", buffers=(), **params):
    """Makes a request. If that starts a long job, the reply has its `work`."""
    revision = widget.bench.revision if revision is None else revision
    return send(widget, buffers, method=method, params=params, revision=revision, display=display)


def follow(widget, reply, stop=False):
    """Polls the job that a reply names, if any, and gives the last reply."""
    while "work" in reply:
        reply = send(widget, poll=reply["work"]["job"], stop=stop)
    return reply


def ask(widget, method, *arguments, **params):
    return follow(widget, start(widget, method, *arguments, **params))


def result(widget, method, **params):
    reply = ask(widget, method, **params)
    assert "error" not in reply, reply["error"]
    return reply["result"]
