"""What happens around each cell: widgets catch up, and those of its earlier runs are closed.

ipywidgets holds every widget for good, and with it the tokenizer and the model. So a widget belongs
to the cell that made it and to each cell that displayed it, until that cell runs again. It is
closed once it belongs to no cell, and neither a variable nor a widget of some cell holds it.
"""

import sys
import weakref
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from types import ModuleType
from typing import Any

import ipywidgets

from tokview import TokviewError

#: tokview's own open widgets. No others are ever closed.
_OWN_WIDGETS: "weakref.WeakSet[Any]" = weakref.WeakSet()
#: Those and all other displayed widgets, by model id, since some widgets cannot be hashed.
_WIDGETS: "weakref.WeakValueDictionary[str, Any]" = weakref.WeakValueDictionary()
#: The ids of the cells that a widget belongs to, by model id. It has no empty sets.
_CELLS_OF: dict[str, set[object]] = {}
#: Stands for the cell that is running, whose id is filled in at its end.
_RUNNING_CELL = object()
#: Stands for a cell that has no id, or for a callback. Those are never seen to run again.
_UNKNOWN_CELL = object()

#: These bound the search of the variables, among which there may be a whole dataset.
_LARGEST_CONTAINER = 1_000
_MOST_OBJECTS = 100_000
_WIDGET_OUTPUT = "application/vnd.jupyter.widget-view+json"


def follow(widget: Any) -> None:
    """Starts following a widget that the running cell has made."""
    _OWN_WIDGETS.add(widget)
    _tie_to_running_cell(widget)
    shell = _get_shell()
    if shell is not None and _after_cell not in shell.events.callbacks["post_run_cell"]:
        shell.events.register("pre_run_cell", _before_cell)
        shell.events.register("post_run_cell", _after_cell)
        _watch_displays(shell)


def forget(widget: Any) -> None:
    """Stops following a widget that is closed."""
    _OWN_WIDGETS.discard(widget)
    _CELLS_OF.pop(widget.model_id, None)


def _tie_to_running_cell(widget: Any) -> None:
    if widget.comm is not None:
        _WIDGETS[widget.model_id] = widget
        _CELLS_OF.setdefault(widget.model_id, set()).add(_RUNNING_CELL)


def _watch_displays(shell: Any) -> None:
    """Adds a formatter that gives no output, because a displayed box does not tell its children."""
    from IPython.core.formatters import BaseFormatter

    formatter: Any = BaseFormatter(print_method="_repr_for_tokview_")
    formatter.for_type(ipywidgets.Widget, _tie_to_running_cell)
    shell.display_formatter.formatters["application/x-tokview"] = formatter


def _get_shell() -> Any:
    if "IPython" not in sys.modules:
        return None
    return sys.modules["IPython"].get_ipython()


def _before_cell(info: Any = None) -> None:
    for widget in list(_OWN_WIDGETS):
        widget._make_way_for_cell()
    if not _is_users_cell(info):
        return
    _fill_in_running_cell(_UNKNOWN_CELL)  # What came since the last cell came from a callback.
    cell = _identify_cell(info)
    if cell is not _UNKNOWN_CELL:
        for model_id, cells in list(_CELLS_OF.items()):
            cells.discard(cell)
            if not cells:
                del _CELLS_OF[model_id]
    _close_abandoned_widgets()


def _after_cell(result: Any = None) -> None:
    info = getattr(result, "info", None)
    if _is_users_cell(info):
        _fill_in_running_cell(_identify_cell(info))
        _close_abandoned_widgets()  # The cell may have given their variables to new widgets.
    benches = set()
    for widget in list(_OWN_WIDGETS):
        benches.update(widget._list_benches())
    for bench in benches:
        with suppress(TokviewError):  # The widget reports it on its next request.
            bench.refresh()
    for widget in list(_OWN_WIDGETS):
        with suppress(TokviewError):
            widget._catch_up_with_cell()


def _is_users_cell(info: Any) -> bool:
    """Tells a notebook's cell from the code that a magic such as `%%capture` runs inside one."""
    return bool(getattr(info, "store_history", False))


def _identify_cell(info: Any) -> object:
    """Gives the id of the cell that is running.

    JupyterLab, Notebook 7 and VS Code send a `cellId`, which a recent IPython passes on.
    Colab sends one under a key of its own. The code cannot stand in for a missing id, because two
    cells may have the same code.
    """
    metadata = getattr(_get_shell(), "parent_header", {}).get("metadata", {})
    cell_id = getattr(info, "cell_id", None) or metadata.get("cellId")
    if not cell_id:
        cell_id = metadata.get("colab", {}).get("cell_id")
    return cell_id or _UNKNOWN_CELL


def _fill_in_running_cell(cell: object) -> None:
    for cells in list(_CELLS_OF.values()):
        if _RUNNING_CELL in cells:
            cells.remove(_RUNNING_CELL)
            cells.add(cell)


def _close_abandoned_widgets() -> None:
    """Closes the widgets that belong to no cell, unless something that the user has holds them."""
    abandoned = {}
    for widget in list(_OWN_WIDGETS):
        if widget.model_id not in _CELLS_OF:
            abandoned[id(widget)] = widget
    if not abandoned:
        return
    for value in _find_held_objects():
        abandoned.pop(id(value), None)
        if not abandoned:
            return
    for widget in abandoned.values():
        widget.close()


def _find_held_objects() -> Iterator[Any]:
    """Yields what the user's variables and the widgets of the cells hold, the nearest first."""
    shell = _get_shell()
    waiting: deque[Any] = deque(_WIDGETS.get(model_id) for model_id in list(_CELLS_OF))
    for name, value in list(shell.user_ns.items()):
        # IPython hides its own variables, such as `Out` and `_`, which keep every cell's result.
        if shell.user_ns_hidden.get(name) is not value:
            waiting.append(value)
    seen = {id(shell), id(shell.user_ns)}  # Both lead to those hidden variables.
    while waiting:
        value = waiting.popleft()
        if id(value) in seen:
            continue
        seen.add(id(value))
        yield value
        contents = _list_contents(value)
        has_room = len(seen) + len(waiting) < _MOST_OBJECTS
        if has_room and len(contents) <= _LARGEST_CONTAINER:
            waiting.extend(contents)


def _list_contents(value: Any) -> Collection[Any]:
    """Gives the items of a plain container, or the attributes of any other object.

    It goes by the exact type, so that no code of a lazy container or a proxy runs.
    """
    kind = type(value)
    contents: Collection[Any] = ()
    if kind in (list, tuple, set):
        contents = value
    elif issubclass(kind, dict):
        contents = dict.values(value)
    elif issubclass(kind, ipywidgets.Output):
        contents = _list_captured_widgets(value)
    elif not issubclass(kind, (type, ModuleType)):
        with suppress(AttributeError):  # Numbers, strings and classes with slots have no such dict.
            contents = object.__getattribute__(value, "__dict__").values()
    return contents


def _list_captured_widgets(output_widget: Any) -> list[Any]:
    """Gives the widgets in an `ipywidgets.Output`, which knows them only by their model ids."""
    widgets = []
    for output in output_widget.outputs:
        if _WIDGET_OUTPUT in output.get("data", ()):
            widgets.append(_WIDGETS.get(output["data"][_WIDGET_OUTPUT]["model_id"]))
    return widgets
