"""Looks for changes after each cell, so that open widgets show them at once."""

import sys
from contextlib import suppress

from tokview.core.errors import TokviewError
from tokview.workbench import open_workbenches, session_of

#: Reading more added tokens than this would slow every cell down noticeably.
_MOST_TO_REREAD = 20_000


def _after_cell(_result: object = None) -> None:
    for session in map(session_of, open_workbenches()):
        if session.is_watched:
            with suppress(TokviewError):  # The widget reports it on its next request.
                session.look(glance=len(session.history.current.state.added) > _MOST_TO_REREAD)


def watch_cells() -> None:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is not None and _after_cell not in shell.events.callbacks["post_run_cell"]:
        shell.events.register("post_run_cell", _after_cell)
