"""What all the widgets share: the bundle, the request channel and the link to a workbench."""

import os
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import anywidget
import ipywidgets
import traitlets

from tokview import InputError, Summary, Workbench
from tokview.core.phrases import quote
from tokview.widgets import cell_hooks
from tokview.widgets.rpc.bundles import FIRST_BUNDLE, read_panels
from tokview.widgets.rpc.dispatch import dispatch
from tokview.widgets.rpc.request import WidgetState

DEFAULT_HEIGHT = 520
_LEAST_HEIGHT = 200
_LONGEST_ROLE_TEXT = 200
_IS_WATCHING = os.environ.get("ANYWIDGET_HMR") == "1"


class BaseWidget(anywidget.AnyWidget):
    """Sends a workbench's summary to the browser, and answers the browser's requests."""

    # anywidget reloads a path when the file changes, but then keeps every widget alive.
    _esm = FIRST_BUNDLE if _IS_WATCHING else FIRST_BUNDLE.read_text("utf-8")
    #: The second bundle, for a widget that can show nothing without it. The others ask for it.
    _panels = traitlets.Unicode().tag(sync=True)
    _starts_with_table = False

    #: In pixels. The lower right corner can also be dragged.
    height = traitlets.Int(DEFAULT_HEIGHT, min=_LEAST_HEIGHT).tag(sync=True)
    _kind = traitlets.Unicode().tag(sync=True)
    _summary = traitlets.Dict().tag(sync=True)
    _state: WidgetState | None = None
    _own_layout: Any = None
    _last_model_id = ""
    #: The thread that last sent the summary.
    _synced_by: int | None = None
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
        self._state = state
        if layout is None or isinstance(layout, Mapping):
            # In an HBox it would otherwise shrink to nothing.
            layout = ipywidgets.Layout(**{"width": "100%", **(layout or {})})
            self._own_layout = layout
        computed = self._compute_traits(state, state.bench.summary())
        computed["_panels"] = "" if self._starts_with_table else read_panels()
        super().__init__(_kind=kind, height=height, layout=layout, **computed, **traits)
        self.on_msg(self._receive)
        for bench in self._list_benches():
            bench.subscribe(self._refresh)
        cell_hooks.follow(self)

    @property
    def model_id(self) -> str:
        """The id of the widget's model in the browser, also once the widget is closed.

        A box or a link may still name a closed widget. If its id raised an error, a reloaded page
        would get the state of no widget at all.
        """
        if self.comm is not None:
            self._last_model_id = self.comm.comm_id
        return self._last_model_id

    @property
    def workbench(self) -> Workbench:
        """The tokenizer's one workbench, through which every click goes."""
        return self._require_state().bench

    def _require_state(self) -> WidgetState:
        if self._state is None:
            raise InputError("This widget is closed.")
        return self._state

    def _list_benches(self) -> list[Workbench]:
        return [self._state.bench, *self._state.others] if self._state else []

    def _make_way_for_cell(self) -> None:
        if self._state is not None:
            self._state.make_way_for_cell()

    def _catch_up_with_cell(self) -> None:
        if self._state is not None and self._state.note_weights():
            self._refresh()

    def _compute_traits(self, state: WidgetState, summary: Summary) -> dict[str, Any]:
        """Gives the values of the traits that follow the workbench."""
        plain = summary.to_dict()
        for role in plain["roles"]:
            role["text"] = role["text"][:_LONGEST_ROLE_TEXT]
        # The other revisions make a diff or a comparison follow both of its tokenizers.
        others = [bench.revision for bench in state.others]
        corpus = state.corpus.version if "corpus" in state.corpus.chosen else 0
        own = {"others": others, "corpus": corpus, "trainings": state.trainings}
        return {"_summary": plain | own}

    def _refresh(self) -> None:
        state = self._state
        if state is None:
            return
        computed = self._compute_traits(state, state.bench.summary())
        with self.hold_sync():
            for name, value in computed.items():
                setattr(self, name, value)
        self._synced_by = threading.get_ident()

    def _receive(self, _widget: object, message: Any, buffers: Sequence[bytes] | None) -> None:
        state = self._state
        if state is None or not isinstance(message, dict):
            return
        choices_before = (state.corpus.version, len(state.others))
        reply = dispatch(state, message, buffers or ())
        if choices_before != (state.corpus.version, len(state.others)):
            self._refresh()
        if "did" in reply and self._synced_by != threading.get_ident():
            self.send_state("_summary")  # Not every host passes on what a job's thread sends.
        self.send(reply)

    def close(self) -> None:
        """Removes the widget and lets go of the tokenizer, the model and the data."""
        for bench in self._list_benches():
            bench.unsubscribe(self._refresh)
        if self._state is not None:
            self._state.jobs.stop_reads()
        self._state = None
        cell_hooks.forget(self)
        super().close()
        if self._own_layout is not None:
            self._own_layout.close()

    def __repr__(self) -> str:
        if self._state is None:
            return f"{type(self).__name__} (closed)"
        return self.workbench.summary().to_text(type(self).__name__)

    def _render_static_html(self) -> str:
        return self.workbench.summary()._repr_html_()

    def _repr_mimebundle_(self, **options: Any) -> Any:
        if self._state is None:
            return None
        data, metadata = super()._repr_mimebundle_(**options)
        return {**data, "text/plain": repr(self), "text/html": self._render_static_html()}, metadata
