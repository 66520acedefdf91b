"""Renders chat templates in a process of its own. Run as a script; it imports no tokview.

Jinja's sandbox does not stop endless loops or huge strings, so this process is the limit:
it exits when a render takes too long, and its memory is capped.
"""

import contextlib
import faulthandler
import json
import math
import os
import sys
import time
import traceback
from datetime import datetime
from functools import lru_cache
from typing import Any, NoReturn

import jinja2
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

_MEMORY_BYTES = 1 << 30
_SHARED_SECONDS = 0.05


class _Generation(Extension):
    """Accepts transformers' {% generation %} block, and prints its body."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> jinja2.nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return jinja2.nodes.Scope(body, lineno=line)


def _raise(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


def _to_json(value: Any, ensure_ascii: bool = False, indent: Any = None, **options: Any) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent, **options)


@lru_cache(maxsize=16)
def _compile(template: str) -> jinja2.Template:
    """Compiles a template with the filters and functions that transformers gives it."""
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, loopcontrols]
    )
    environment.filters["tojson"] = _to_json
    environment.globals["raise_exception"] = _raise
    environment.globals["strftime_now"] = lambda pattern: datetime.now().strftime(pattern)
    return environment.from_string(template)


def _render(template: str, variables: dict[str, Any] | None, most_bytes: int) -> dict[str, Any]:
    """Gives the reply for one render: its text, its error, or that it grew too large."""
    try:
        compiled = _compile(template)
        if variables is None:
            return {"text": ""}
        blocks = []
        size = 0
        for block in compiled.generate(variables):
            size += len(block.encode(errors="replace"))
            if size > most_bytes:
                raise MemoryError
            blocks.append(block)
        return {"text": "".join(blocks)}
    except MemoryError:
        return {"too_large": True}
    except jinja2.TemplateSyntaxError as error:
        return {"error": error.message, "line": error.lineno}
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == "<template>"]
        message = str(error)[:2000] or type(error).__name__
        return {"error": message, "line": lines[-1] if lines else None}


def _serve() -> None:
    """Answers each line of the input, a job in JSON, with a line of results."""
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    print("ready", flush=True)
    with open(os.devnull, "w") as nowhere:
        for line in sys.stdin:
            job = json.loads(line)
            results = []
            armed = -math.inf
            for variables in job["renders"]:
                # This watchdog is a C thread, so it fires even inside one huge multiplication.
                # Starting one takes longer than most renders, so quick ones share it.
                if time.monotonic() - armed > _SHARED_SECONDS:
                    armed = time.monotonic()
                    most = job["seconds"] + _SHARED_SECONDS
                    faulthandler.dump_traceback_later(most, exit=True, file=nowhere)
                if variables and isinstance(variables.get("messages"), str):
                    variables["messages"] = json.loads(variables["messages"])
                results.append(_render(job["template"], variables, job["bytes"]))
            faulthandler.cancel_dump_traceback_later()
            print(json.dumps(results), flush=True)


if __name__ == "__main__":
    _serve()
