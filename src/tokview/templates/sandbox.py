"""The kernel's side of the template worker."""

import atexit
import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from tokview.core import limits
from tokview.core.errors import InputError, TemplateError

_START = (
    "import json, runpy, sys; sys.path[:] = json.loads(sys.argv[2]); "
    "runpy.run_path(sys.argv[1], run_name='__main__')"
)


class RunawayTemplateError(TemplateError):
    """The template passed a limit, so running it again would only cost the same time."""


#: The workers that wait for a job. A thread takes one out while it uses it, so there is no lock
#: that an interrupt could leave held, and a slow template holds up no other thread.
_IDLE_WORKERS: "list[subprocess.Popen[str]]" = []


def _ask_worker(job: str) -> str:
    """Sends a job to a worker and gives the reply, or "" if the worker ended itself."""
    worker = _take_worker()
    assert worker.stdin
    assert worker.stdout
    reply = ""
    try:
        with suppress(BrokenPipeError):
            print(job, file=worker.stdin, flush=True)
            reply = worker.stdout.readline()
    finally:
        if reply:
            _IDLE_WORKERS.append(worker)
        else:  # Also after an interrupt, whose reply would answer the next job.
            _stop(worker)
    return reply


def _take_worker() -> "subprocess.Popen[str]":
    """Takes an idle worker that is still alive, or else starts one."""
    with suppress(IndexError):
        while True:
            worker = _IDLE_WORKERS.pop()
            if worker.poll() is None:
                return worker
            _stop(worker)
    script = str(Path(__file__).with_name("worker.py"))
    import_paths = json.dumps([path for path in sys.path if path], default=str)
    worker = subprocess.Popen(
        [sys.executable, "-I", "-c", _START, script, import_paths],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,  # Interrupting the kernel must not reach it.
    )
    assert worker.stdout
    if not worker.stdout.readline():
        _stop(worker)
        raise TemplateError(f"Could not start {sys.executable} to render the template.")
    return worker


def _stop(worker: "subprocess.Popen[str]") -> None:
    worker.kill()
    worker.communicate()


@atexit.register
def _stop_idle_workers() -> None:
    while _IDLE_WORKERS:
        _stop(_IDLE_WORKERS.pop())


if hasattr(os, "register_at_fork"):
    # A forked child, as in `Dataset.map`, must not talk down its parent's pipes.
    os.register_at_fork(after_in_child=_IDLE_WORKERS.clear)


def render_each(
    template: str, renders: Sequence[Mapping[str, Any] | None]
) -> list[str | TemplateError]:
    """Renders a template with each set of variables, to a text or an error. None only compiles.

    The messages may come as JSON text.
    """
    job = {
        "template": template,
        "renders": renders,
        "seconds": limits.MAX_RENDER_SECONDS,
        "bytes": limits.MAX_RENDER_BYTES,
    }
    reply = _ask_worker(as_json(job, ensure_ascii=True))
    if not reply:
        raise RunawayTemplateError(
            f"The chat template ran for more than {limits.MAX_RENDER_SECONDS} seconds, the limit, "
            "and was stopped. Look for a very long loop."
        )
    results = json.loads(reply)
    if any("too_large" in result for result in results):
        raise RunawayTemplateError(
            f"The chat template made more than {limits.MAX_RENDER_BYTES // 10**6} MB of text, "
            "the limit, and was stopped."
        )
    return [
        result["text"] if "text" in result else TemplateError(result["error"], result["line"])
        for result in results
    ]


def check_compiles(template: str) -> None:
    """Raises the template's syntax error, if it has one."""
    [result] = render_each(template, [None])
    if isinstance(result, TemplateError):
        raise result


def as_json(value: Any, *, ensure_ascii: bool = False) -> str:
    """Writes a chat or a job as JSON. Arrays become lists, and other objects their text."""
    try:
        return json.dumps(value, ensure_ascii=ensure_ascii, default=_to_serializable)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"The chat cannot be written as JSON: {error}.") from None


def _to_serializable(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
