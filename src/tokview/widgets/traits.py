"""The traits and members that several widgets have."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import traitlets

from tokview import Matches
from tokview.core.limits import MAX_QUERY_CHARS, check_limit, check_text, check_unicode
from tokview.widgets.base import BaseWidget
from tokview.widgets.rpc.request import WidgetState
from tokview.widgets.rpc.vocabulary import page_of

if TYPE_CHECKING:
    import pandas as pd


class Selecting(BaseWidget):
    #: The tokens chosen in the widget. Setting it chooses them there.
    selected_ids = traitlets.List(traitlets.CInt()).tag(sync=True)

    @property
    def selection(self) -> "pd.DataFrame":
        """The selected tokens, with the columns of `Workbench.vocab`."""
        self.workbench.refresh()
        return self.workbench.vocab(ids=self.selected_ids)


class WithTable(Selecting):
    #: What is in the search box.
    query = traitlets.Unicode().tag(sync=True)
    _first_page = traitlets.Dict().tag(sync=True)

    @traitlets.validate("query")
    def _check_query(self, proposal: Any) -> str:
        check_unicode("The query", proposal["value"])
        check_limit("The length of the query", len(proposal["value"]), MAX_QUERY_CHARS)
        return str(proposal["value"])

    def _synced(self, state: WidgetState) -> dict[str, Any]:
        return {**super()._synced(state), "_first_page": page_of(state.bench, {}, 0)}

    def _shown(self) -> Matches:
        self.workbench.refresh()
        search: dict[str, Any] = {**self._open_state().search, "query": self.query}
        return self.workbench.search(**search)

    @property
    def filtered(self) -> "pd.DataFrame":
        """The rows that the table shows, after search, filters and sorting."""
        return self._shown().to_pandas()

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Writes the rows that the table shows, so that a spreadsheet takes none for a formula.

        Args:
            path: The file. One that is there is replaced.

        Example:
            >>> VocabTable(tok, query="reserved").to_csv("slots.csv")
        """
        Path(path).write_bytes(self._shown().to_csv().encode())


class WithText(Selecting):
    #: What is in the playground's text box.
    text = traitlets.Unicode().tag(sync=True)

    @traitlets.validate("text")
    def _check_text(self, proposal: Any) -> str:
        check_text("The text", proposal["value"])
        return str(proposal["value"])
