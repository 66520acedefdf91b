"""What happens around each cell: widgets catch up, and those that nobody can reach are released."""

import gc
import sys
import weakref
from contextlib import suppress
from typing import Any, cast

import ipywidgets

from tokview import TokviewError

_OPEN: "weakref.WeakSet[Any]" = weakref.WeakSet()
#: Not on show, but found to have a name. Looking again at every cell would cost a collection each,
#: so that waits until the widget's number of references differs from the one kept here.
_NAMED: "weakref.WeakKeyDictionary[Any, int]" = weakref.WeakKeyDictionary()
_WIDGET_OUTPUT = "application/vnd.jupyter.widget-view+json"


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
    if any(_references(ref) != _NAMED.get(ref()) for ref in hidden):
        _release_unnamed(hidden)


def _hidden_widgets(starting_cell: str | None) -> list["weakref.ref[Any]"]:
    hidden, captured = [], _captured_by_outputs()
    for widget in list(_OPEN):
        widget._displays.cell_starts(starting_cell)
        if widget._displays or widget.model_id in captured:
            _NAMED.pop(widget, None)
        else:
            hidden.append(weakref.ref(widget))
    return hidden


def _captured_by_outputs() -> set[str]:
    """An `ipywidgets.Output` knows the widgets in it only by their ids, and may be shown later."""
    return {
        output["data"][_WIDGET_OUTPUT]["model_id"]
        for widget in list(_registry().values())
        if isinstance(widget, ipywidgets.Output)
        for output in widget.outputs
        if _WIDGET_OUTPUT in output.get("data", ())
    }


def _references(ref: "weakref.ref[Any]") -> int:
    return sys.getrefcount(ref())


def _release_unnamed(hidden: list["weakref.ref[Any]"]) -> None:
    """ipywidgets holds every widget. It lets go for one collection, and a dying widget closes."""
    try:
        for ref in hidden:
            _let_go(ref())
        gc.collect()
    finally:
        for ref in hidden:
            _hold_again(ref())
    for ref in hidden:
        references = _references(ref)
        if ref() is not None:
            _NAMED[ref()] = references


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
