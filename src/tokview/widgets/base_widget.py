"""What all the widgets share: the bundle, the request channel and the link to a workbench."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import traitlets

from tokview import InputError, Summary, Workbench
from tokview.core.phrases import quote
from tokview.widgets import cell_hooks
from tokview.widgets.displays import Displays
from tokview.widgets.rpc.dispatch import dispatch
from tokview.widgets.rpc.request import WidgetState

DEFAULT_HEIGHT = 520
_LEAST_HEIGHT = 200
_LONGEST_ROLE_TEXT = 200
_BUNDLE = Path(__file__).with_name("static") / "widget.js"


class BaseWidget(anywidget.AnyWidget):
    # anywidget reloads a path when the file changes, but then keeps every widget alive.
    _esm = _BUNDLE if os.environ.get("ANYWIDGET_HMR") == "1" else _BUNDLE.read_text("utf-8")

    #: In pixels. The lower right corner can also be dragged.
    height = traitlets.Int(DEFAULT_HEIGHT, min=_LEAST_HEIGHT).tag(sync=True)
    _kind = traitlets.Unicode().tag(sync=True)
    _summary = traitlets.Dict().tag(sync=True)
    _state: WidgetState | None = None
    _own_layout: Any = None
    # ipywidgets 7 displays through this hook, which would leave out the static fallback.
    _ipython_display_ = None

    def __init__(
        self, kind: str, state: WidgetState, height: int, layout: Any, **traits: Any
    ) -> None:
        if type(height) is not int or height < _LEAST_HEIGHT:
            raise InputError(f"height is in pixels, at least {_LEAST_HEIGHT}; got {quote(height)}.")
        for name in traits:
            if name.startswith("_") or not self.has_trait(name):
                raise TypeError(f"{kind}() got an unexpected keyword argument {name!r}")
        state.bench.refresh()
        self._state, self._displays = state, Displays()
        if layout is None or isinstance(layout, Mapping):
            # In an HBox it would otherwise shrink to nothing.
            layout = self._own_layout = ipywidgets.Layout(**{"width": "100%", **(layout or {})})
        synced = self._synced(state, state.bench.summary())
        super().__init__(_kind=kind, height=height, layout=layout, **synced, **traits)
        self.on_msg(self._receive)
        for bench in self._benches():
            bench.subscribe(self._refresh)
        cell_hooks.watch(self)

    @property
    def workbench(self) -> Workbench:
        """The tokenizer's one workbench, through which every click goes."""
        return self._open_state().bench

    def _open_state(self) -> WidgetState:
        if self._state is None:
            raise InputError("This widget is closed.")
        return self._state

    def _benches(self) -> list[Workbench]:
        return [self._state.bench, *self._state.others] if self._state else []

    def _synced(self, state: WidgetState, summary: Summary) -> dict[str, Any]:
        plain = summary.to_dict()
        for role in plain["roles"]:
            role["text"] = role["text"][:_LONGEST_ROLE_TEXT]
        # The other revisions make a diff or a comparison follow both of its tokenizers.
        others = [bench.revision for bench in state.others]
        corpus = state.corpus.version if "corpus" in state.corpus.chosen else 0
        return {"_summary": {**plain, "others": others, "corpus": corpus}}

    def _refresh(self) -> None:
        if self._state is not None:
            synced = self._synced(self._state, self._state.bench.summary())
            with self.hold_sync():
                for name, value in synced.items():
                    setattr(self, name, value)

    def _receive(self, _widget: object, message: Any, buffers: Sequence[bytes] | None) -> None:
        if self._state is None or not isinstance(message, dict):
            return
        if "drawn" in message:
            self._displays.drawn(str(message["drawn"]))
        elif "removed" in message:
            display = str(message["removed"])
            self._displays.removed(display, with_its_cell=bool(message.get("withItsCell")))
            self._state.uploads.pop(display, None)
            self.send({"roll_call": True})
        else:

            def progress(stage: str, _done: int, _total: int | None) -> None:
                self.send({"id": message.get("id"), "progress": stage})

            state = self._state
            before = state.corpus.version, len(state.others)
            reply = dispatch(state, message, buffers or (), progress)
            if before != (state.corpus.version, len(state.others)):
                self._refresh()
            self.send(reply)

    def close(self) -> None:
        """Removes the widget and lets go of the tokenizer, the model and the data."""
        for bench in self._benches():
            bench.unsubscribe(self._refresh)
        if self._state is not None:
            self._state.corpus.jobs.close()
        self._state = None
        cell_hooks.forget(self)
        super().close()
        if self._own_layout is not None:
            self._own_layout.close()

    def __repr__(self) -> str:
        if self._state is None:
            return f"{type(self).__name__} (closed)"
        return self.workbench.summary().to_text(type(self).__name__)

    def _static_html(self) -> str:
        return self.workbench.summary()._repr_html_()

    def _repr_mimebundle_(self, **options: Any) -> Any:
        if self._state is None:
            return None
        self._displays.asked_for()
        data, metadata = super()._repr_mimebundle_(**options)
        return {**data, "text/plain": repr(self), "text/html": self._static_html()}, metadata
