"""What all the widgets share: the bundle, the request channel and the link to a workbench."""

from pathlib import Path
from typing import Any

import anywidget
import traitlets

from tokview.core.errors import InputError
from tokview.core.phrases import quote
from tokview.vocab.summary import summary_lines
from tokview.widgets.cell_hook import watch_cells
from tokview.widgets.fallback import fallback_html
from tokview.widgets.rpc.dispatch import dispatch
from tokview.widgets.rpc.request import Peer
from tokview.widgets.rpc.summary import summary
from tokview.workbench import Workbench, session_of

DEFAULT_HEIGHT = 520
_LEAST_HEIGHT = 200


class BaseWidget(anywidget.AnyWidget):
    _esm = Path(__file__).with_name("static") / "widget.js"

    #: In pixels. The lower right corner can also be dragged.
    height = traitlets.Int(DEFAULT_HEIGHT, min=_LEAST_HEIGHT).tag(sync=True)
    _kind = traitlets.Unicode().tag(sync=True)
    _summary = traitlets.Dict().tag(sync=True)
    _peer: Peer | None = None
    # ipywidgets 7 displays through this hook, which would leave out the static fallback.
    _ipython_display_ = None

    def __init__(self, kind: str, peer: Peer, height: int, **traits: Any) -> None:
        if type(height) is not int or height < _LEAST_HEIGHT:
            raise InputError(f"height is in pixels, at least {_LEAST_HEIGHT}; got {quote(height)}.")
        peer.session.look()
        self._peer = peer
        traits["layout"] = {"width": "100%"}  # In an HBox it would otherwise shrink to nothing.
        super().__init__(_kind=kind, height=height, **self._state(peer), **traits)
        self.on_msg(self._answer)
        for bench in (peer.bench, *peer.others):
            session_of(bench).subscribe(self._refresh)
        watch_cells()

    @property
    def workbench(self) -> Workbench:
        return self._open_peer().bench

    def _open_peer(self) -> Peer:
        if self._peer is None:
            raise InputError("This widget is closed.")
        return self._peer

    def _state(self, peer: Peer) -> dict[str, Any]:
        # The other revisions make a diff or a comparison follow both of its tokenizers.
        others = [session_of(bench).history.revision for bench in peer.others]
        return {"_summary": {**summary(peer.session), "others": others}}

    def _refresh(self) -> None:
        if self._peer is not None:
            with self.hold_sync():
                for name, value in self._state(self._peer).items():
                    setattr(self, name, value)

    def _answer(self, _widget: object, request: Any, _buffers: object) -> None:
        if self._peer is not None and isinstance(request, dict):
            self._peer.progress = lambda step: self.send(
                {"id": request.get("id"), "progress": step}
            )
            self.send(dispatch(self._peer, request))

    def close(self) -> None:
        """Removes the widget and lets go of the tokenizer, the model and the data."""
        peer, self._peer = self._peer, None
        for bench in (peer.bench, *peer.others) if peer else ():
            session_of(bench).unsubscribe(self._refresh)
        super().close()

    def __repr__(self) -> str:
        if self._peer is None:
            return f"{type(self).__name__} (closed)"
        return "\n  ".join(summary_lines(type(self).__name__, self._peer.session.look(glance=True)))

    def _static_html(self) -> str:
        return fallback_html(self._open_peer().snapshot)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        if self._peer is None:
            return None
        data, metadata = super()._repr_mimebundle_(**options)
        return {**data, "text/plain": repr(self), "text/html": self._static_html()}, metadata
