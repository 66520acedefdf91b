"""What happens around each cell: widgets catch up, and those of its earlier runs are closed.

ipywidgets holds every widget for good, and with it the tokenizer and the model. So a widget belongs
to the cell that made it and to each cell that displayed it, until that cell runs again. Once it
belongs to no cell and no variable holds it, it is closed.
"""

import sys
import weakref
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import ipywidgets

from tokview import TokviewError

#: Each open widget, with the ids of the cells that it belongs to.
_CELLS_OF: "weakref.WeakKeyDictionary[Any, set[object]]" = weakref.WeakKeyDictionary()
#: Stands for the cell that is running, whose id is filled in at its end.
_RUNNING_CELL = object()
#: Stands for a cell that has no id, or for a callback. Those are never seen to run again.
_UNKNOWN_CELL = object()

#: These bound the search of the variables, among which there may be a whole dataset.
_LARGEST_CONTAINER = 1_000
_MOST_OBJECTS = 100_000
_WIDGET_OUTPUT = "application/vnd.jupyter.widget-view+json"


def tie_to_running_cell(widget: Any) -> None:
    """Notes that the running cell has made or displayed a widget."""
    _CELLS_OF.setdefault(widget, set()).add(_RUNNING_CELL)
    shell = _get_shell()
    if shell is not None and _after_cell not in shell.events.callbacks["post_run_cell"]:
        shell.events.register("pre_run_cell", _before_cell)
        shell.events.register("post_run_cell", _after_cell)


def forget(widget: Any) -> None:
    """Stops following a widget that is closed."""
    _CELLS_OF.pop(widget, None)


def _get_shell() -> Any:
    if "IPython" not in sys.modules:
        return None
    return sys.modules["IPython"].get_ipython()


def _before_cell(info: Any = None) -> None:
    for widget in list(_CELLS_OF):
        widget._make_way_for_cell()
    if not _is_users_cell(info):
        return
    _fill_in_running_cell(_UNKNOWN_CELL)  # What came since the last cell came from a callback.
    cell = _identify_cell(info)
    if cell is not _UNKNOWN_CELL:
        for cells in list(_CELLS_OF.values()):
            cells.discard(cell)
    _close_abandoned_widgets()


def _after_cell(result: Any = None) -> None:
    info = getattr(result, "info", None)
    if _is_users_cell(info):
        _fill_in_running_cell(_identify_cell(info))
        _close_abandoned_widgets()  # The cell may have given their variables to new widgets.
    benches = set()
    for widget in list(_CELLS_OF):
        benches.update(widget._list_benches())
    for bench in benches:
        with suppress(TokviewError):  # The widget reports it on its next request.
            bench.refresh()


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
    """Closes the widgets that belong to no cell, unless a variable holds them."""
    abandoned = {widget.model_id: widget for widget, cells in list(_CELLS_OF.items()) if not cells}
    if not abandoned:
        return
    for model_id in _find_widgets_in_variables():
        abandoned.pop(model_id, None)
        if not abandoned:
            return
    for widget in abandoned.values():
        widget.close()


def _find_widgets_in_variables() -> Iterator[str]:
    """Yields the model id of each widget that the user's variables hold, the nearest first."""
    shell = _get_shell()
    waiting: deque[Any] = deque()
    for name, value in list(shell.user_ns.items()):
        # IPython hides its own variables, such as `Out` and `_`, which keep every cell's result.
        if shell.user_ns_hidden.get(name) is not value:
            waiting.append(value)
    seen: set[int] = set()
    while waiting:
        value = waiting.popleft()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if issubclass(type(value), ipywidgets.Widget) and value.comm is not None:
            yield value.model_id
        if issubclass(type(value), ipywidgets.Output):
            yield from _list_captured_widgets(value)
        contents = _list_contents(value)
        has_room = len(seen) + len(waiting) < _MOST_OBJECTS
        if has_room and len(contents) <= _LARGEST_CONTAINER:
            waiting.extend(contents)


def _list_captured_widgets(output_widget: Any) -> Iterator[str]:
    """Yields the model ids in an `ipywidgets.Output`, which knows its widgets only by those."""
    for output in output_widget.outputs:
        if _WIDGET_OUTPUT in output.get("data", ()):
            yield output["data"][_WIDGET_OUTPUT]["model_id"]


def _list_contents(value: Any) -> Collection[Any]:
    """Gives what is in a plain container, a box of widgets, or an object of the notebook's classes.

    It goes by the exact type, so that no code of a lazy container or a proxy runs.
    """
    kind = type(value)
    contents: Collection[Any] = ()
    if kind in (list, tuple, set):
        contents = value
    elif issubclass(kind, dict):
        contents = dict.values(value)
    elif issubclass(kind, ipywidgets.Box):
        contents = value.children
    elif kind.__module__ == "__main__":
        with suppress(AttributeError):  # A class with slots has no such dict.
            contents = object.__getattribute__(value, "__dict__").values()
    return contents
