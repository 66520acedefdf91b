"""The kernel's side of the template worker."""

import atexit
import json
import os
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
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


class _Worker:
    """The process that renders. It starts on first use, and again after it has ended."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """Lets go of the process without stopping it."""
        self._process: subprocess.Popen[str] | None = None
        self._lock = threading.RLock()  # An interrupt must not lock its own thread out.

    def ask(self, job: str) -> str:
        """Sends a job and gives the reply, or "" if the worker ended itself."""
        with self._lock:
            reply = ""
            try:
                process = self._start_if_needed()
                assert process.stdin
                assert process.stdout
                print(job, file=process.stdin, flush=True)
                reply = process.stdout.readline()
            except BrokenPipeError:
                pass
            finally:
                if not reply:  # Also after an interrupt, whose reply would answer the next job.
                    self.stop()
            return reply

    def _start_if_needed(self) -> "subprocess.Popen[str]":
        if self._process is None or self._process.poll() is not None:
            self.stop()
            script = str(Path(__file__).with_name("worker.py"))
            import_paths = json.dumps([path for path in sys.path if path], default=str)
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-c", _START, script, import_paths],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
                start_new_session=True,  # Interrupting the kernel must not reach it.
            )
            assert self._process.stdout
            if not self._process.stdout.readline():
                raise TemplateError(f"Could not start {sys.executable} to render the template.")
        return self._process

    def stop(self) -> None:
        process = self._process
        self._process = None
        if process is not None:
            process.kill()
            process.communicate()


_WORKER = _Worker()
atexit.register(_WORKER.stop)
if hasattr(os, "register_at_fork"):
    # A forked child, as in `Dataset.map`, must not talk down its parent's pipe.
    os.register_at_fork(after_in_child=_WORKER.forget)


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
    reply = _WORKER.ask(as_json(job, ensure_ascii=True))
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
