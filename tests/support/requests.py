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


def ask(widget, method, revision=None, display="first", buffers=(), **params):
    revision = widget.bench.revision if revision is None else revision
    message = {"method": method, "params": params, "revision": revision}
    reply = dispatch(widget, {"id": "7", "display": display, **message}, buffers)
    assert reply["id"] == "7"
    return json.loads(json.dumps(reply, ensure_ascii=False, allow_nan=False).encode())


def result(widget, method, **params):
    reply = ask(widget, method, **params)
    assert "error" not in reply, reply["error"]
    return reply["result"]
