"""What happens around each cell: widgets catch up, and those that nobody can reach are released."""

import gc
import sys
import weakref
from contextlib import suppress
from typing import Any, cast

import ipywidgets

from tokview import TokviewError

_OPEN: "weakref.WeakSet[Any]" = weakref.WeakSet()
#: Not on show, but found to have a name. Looking again at every cell would cost a collection each.
_NAMED: "weakref.WeakSet[Any]" = weakref.WeakSet()


def watch(widget: Any) -> None:
    _OPEN.add(widget)
    _NAMED.clear()  # The new widget may be taking over the name of an old one.
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is not None and _after_cell not in shell.events.callbacks["post_run_cell"]:
        shell.events.register("pre_run_cell", _before_cell)
        shell.events.register("post_run_cell", _after_cell)


def forget(widget: Any) -> None:
    _OPEN.discard(widget)


def _cell_id(info: Any) -> str | None:
    return getattr(info, "cell_id", None)


def _after_cell(result: Any = None) -> None:
    benches = set()
    for widget in list(_OPEN):
        widget._displays.cell_ended(_cell_id(getattr(result, "info", None)))
        benches.update(widget._benches())
    for bench in benches:
        with suppress(TokviewError):  # The widget reports it on its next request.
            bench.refresh()


def _before_cell(info: Any = None) -> None:
    hidden = _hidden_widgets(_cell_id(info))
    if any(ref() not in _NAMED for ref in hidden):
        _release_unnamed(hidden)


def _hidden_widgets(starting_cell: str | None) -> list["weakref.ref[Any]"]:
    hidden = []
    for widget in list(_OPEN):
        widget._displays.cell_starts(starting_cell)
        if widget._displays:
            _NAMED.discard(widget)
        else:
            hidden.append(weakref.ref(widget))
    return hidden


def _release_unnamed(hidden: list["weakref.ref[Any]"]) -> None:
    """ipywidgets holds every widget. It lets go for one collection, and a dying widget closes."""
    try:
        for ref in hidden:
            _let_go(ref())
        gc.collect()
    finally:
        for ref in hidden:
            _hold_again(ref())


def _registry() -> dict[str, Any]:
    own = getattr(ipywidgets.widgets.widget, "_instances", None)  # From ipywidgets 8.0.3.
    return cast(dict[str, Any], ipywidgets.Widget.widgets if own is None else own)


def _let_go(widget: Any) -> None:
    if widget is not None and widget.comm is not None:
        _registry().pop(widget.model_id, None)
        widget.comm.on_msg(None)


def _hold_again(widget: Any) -> None:
    if widget is not None and widget.comm is not None:
        _registry()[widget.model_id] = widget
        widget.comm.on_msg(widget._handle_msg)
        _NAMED.add(widget)
