"""Presses the stop button at a chosen line of tokview's own code."""

import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import tokview

_SOURCE = str(Path(tokview.__file__).parent)


@contextmanager
def _at_each_line(visit, path=_SOURCE):
    """Calls `visit` before each line that runs in that file or folder."""

    def in_frame(frame, event, _argument):
        # Python itself discards whatever is raised while it disposes of a generator.
        if event == "line" and not isinstance(sys.exc_info()[1], GeneratorExit):
            visit((frame.f_code.co_filename, frame.f_lineno))
        return in_frame

    def on_call(frame, _event, _argument):
        return in_frame if frame.f_code.co_filename.startswith(path) else None

    earlier = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(earlier)


def moments_of(work):
    """Runs it. A moment is a line with the number of the visit: here its first and its last."""
    visits = Counter()
    with _at_each_line(lambda line: visits.update([line])):
        work()
    return [(line, visit) for line, total in visits.items() for visit in sorted({1, total})]


def interrupted(work, moment):
    """Runs it, and tells whether that moment came."""
    line, wanted = moment
    file, _number = line
    visits = 0

    def press(here):
        nonlocal visits
        if here == line:
            visits += 1
            if visits == wanted:
                raise KeyboardInterrupt

    try:
        with _at_each_line(press, file):
            work()
    except KeyboardInterrupt:
        return True
    assert visits < wanted, f"The interrupt at {moment} was swallowed."
    return False
