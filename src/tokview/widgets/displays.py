"""Where a widget is on show, as far as the kernel can know."""

import math
import time

#: A display that was asked for in the cell that is running, whose id is known only at its end.
_RUNNING_CELL = object()
_SECONDS_TO_ANSWER = 5
_SECONDS_TO_RESTORE_A_CELL = 600


class Displays:
    """In doubt a widget counts as shown: a closed notebook, for one, may be opened again."""

    def __init__(self) -> None:
        #: The cells that displayed it, for as long as no browser has drawn it.
        self._cells: set[object] = set()
        #: Each display that a browser drew, and until when that is believed.
        self._drawn: dict[str, float] = {}
        #: Until when a cell that was cut or deleted is expected back.
        self._restorable_until = 0.0

    def __bool__(self) -> bool:
        until = max([self._restorable_until, *self._drawn.values()])
        return bool(self._cells) or until > time.monotonic()

    def asked_for(self) -> None:
        self._cells.add(_RUNNING_CELL)

    def cell_ended(self, cell: str | None) -> None:
        if _RUNNING_CELL in self._cells:
            self._cells = (self._cells - {_RUNNING_CELL}) | {cell}

    def cell_starts(self, cell: str | None) -> None:
        """Running a cell again clears its output."""
        if cell is not None:
            self._cells.discard(cell)

    def drawn(self, display: str) -> None:
        self._cells.clear()
        self._drawn[display] = math.inf
        self._restorable_until = 0.0

    def removed(self, display: str, *, with_its_cell: bool) -> None:
        """The others must now answer a roll call, since a page that is reloaded says no goodbye."""
        if with_its_cell:
            self._restorable_until = time.monotonic() + _SECONDS_TO_RESTORE_A_CELL
        deadline = time.monotonic() + _SECONDS_TO_ANSWER
        self._drawn = {other: deadline for other in list(self._drawn) if other != display}
