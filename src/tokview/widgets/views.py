"""The public widgets."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import traitlets

from tokview.compare.changes import Diff
from tokview.core.limits import check_text
from tokview.corpus.scan import Data, DatasetReport
from tokview.vocab.query import Query
from tokview.widgets.base import DEFAULT_HEIGHT, BaseWidget
from tokview.widgets.rpc.request import Peer
from tokview.widgets.rpc.vocabulary import page_of
from tokview.workbench import PathLike, Workbench, diff


class _Selecting(BaseWidget):
    #: The tokens chosen in the widget. Setting it chooses them there.
    selected_ids = traitlets.List(traitlets.CInt()).tag(sync=True)

    @property
    def selection(self) -> Any:
        """The selected tokens as a DataFrame."""
        from tokview.vocab.frame import frame_of_ids

        return frame_of_ids(self._open_peer().session.look(), self.selected_ids)


class _WithTable(_Selecting):
    #: What is in the search box.
    query = traitlets.Unicode().tag(sync=True)
    _first_page = traitlets.Dict().tag(sync=True)

    @traitlets.validate("query")
    def _check_query(self, proposal: Any) -> str:
        return Query(proposal["value"]).text

    def _state(self, peer: Peer) -> dict[str, Any]:
        return {**super()._state(peer), "_first_page": page_of(peer.snapshot, Query(), 0)}

    def _shown(self) -> Query:
        return replace(self._open_peer().query, text=self.query)

    @property
    def filtered(self) -> Any:
        """The rows that the table shows, after search, filters and sorting, as a DataFrame."""
        from tokview.vocab.frame import vocab_frame

        return vocab_frame(self._open_peer().session.look(), self._shown())

    def to_csv(self, path: PathLike) -> None:
        """Writes those rows so that a spreadsheet takes no token for a formula."""
        from tokview.vocab.frame import vocab_csv

        Path(path).write_bytes(vocab_csv(self._open_peer().session.look(), self._shown()).encode())


class _WithText(_Selecting):
    #: What is in the playground's text box.
    text = traitlets.Unicode().tag(sync=True)

    @traitlets.validate("text")
    def _check_text(self, proposal: Any) -> str:
        check_text("The text", proposal["value"])
        return str(proposal["value"])


def _peer(tokenizer: Any, model: Any, trust_remote_code: bool, compare: Any = ()) -> Peer:
    others = compare if isinstance(compare, list | tuple) else [compare]
    return Peer(
        Workbench(tokenizer, model, trust_remote_code=trust_remote_code),
        [Workbench(other, trust_remote_code=trust_remote_code) for other in others],
    )


class TokenizerView(_WithTable, _WithText):
    """Browse, try, edit and save a tokenizer. It takes whatever `Workbench` takes, or one.

    `compare` lists other tokenizers for the playground's Compare mode.
    """

    def __init__(
        self,
        tokenizer: Any,
        model: Any = None,
        *,
        query: str = "",
        text: str = "",
        compare: Sequence[Any] = (),
        height: int = DEFAULT_HEIGHT,
        trust_remote_code: bool = False,
    ) -> None:
        peer = _peer(tokenizer, model, trust_remote_code, compare)
        super().__init__("TokenizerView", peer, height, query=query, text=text)


class VocabTable(_WithTable):
    """The vocabulary table alone."""

    def __init__(
        self, tokenizer: Any, *, query: str = "", height: int = 400, trust_remote_code: bool = False
    ) -> None:
        super().__init__(
            "VocabTable", _peer(tokenizer, None, trust_remote_code), height, query=query
        )


class Playground(_WithText):
    """The playground alone."""

    def __init__(
        self,
        tokenizer: Any,
        *,
        text: str = "",
        compare: Sequence[Any] = (),
        height: int = 400,
        trust_remote_code: bool = False,
    ) -> None:
        peer = _peer(tokenizer, None, trust_remote_code, compare)
        super().__init__("Playground", peer, height, text=text)


class SpecialTokenEditor(_Selecting):
    """The special-token editor alone, with Undo, Redo and Save."""

    def __init__(
        self,
        tokenizer: Any,
        model: Any = None,
        *,
        height: int = DEFAULT_HEIGHT,
        trust_remote_code: bool = False,
    ) -> None:
        super().__init__("SpecialTokenEditor", _peer(tokenizer, model, trust_remote_code), height)


class TokenizerDiff(BaseWidget):
    """What changes from tokenizer `a` to `b`. It follows edits to either."""

    def __init__(
        self, a: Any, b: Any, *, height: int = 400, trust_remote_code: bool = False
    ) -> None:
        super().__init__("TokenizerDiff", _peer(a, None, trust_remote_code, [b]), height)

    @property
    def diff(self) -> Diff:
        return diff(self.workbench, self._open_peer().others[0])

    def __repr__(self) -> str:
        return super().__repr__() if self._peer is None else f"Tokenizer{self.diff!r}"

    def _static_html(self) -> str:
        return self.diff._repr_html_()


class DatasetView(BaseWidget):
    """A dataset's rows as the model sees them, with their lengths and faults.

    `columns` names the column to tokenize, or two for a pair, where that is not evident.
    """

    #: The row on show.
    row = traitlets.Int(0, min=0).tag(sync=True)

    def __init__(
        self,
        tokenizer: Any,
        data: Any,
        *,
        columns: str | Sequence[str] | None = None,
        height: int = 440,
        trust_remote_code: bool = False,
    ) -> None:
        peer = _peer(tokenizer, None, trust_remote_code)
        peer.data = Data(data, columns)
        super().__init__("DatasetView", peer, height)

    @property
    def report(self) -> DatasetReport | None:
        """The figures on show, once the browser has started a scan."""
        return self._open_peer().report
