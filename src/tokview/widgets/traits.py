"""The traits and members that several widgets have."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import traitlets

from tokview import Matches, Summary
from tokview.core.limits import MAX_QUERY_CHARS, check_limit, check_text, check_unicode
from tokview.widgets.base_widget import BaseWidget
from tokview.widgets.rpc.request import WidgetState
from tokview.widgets.rpc.vocabulary_tab import (
    UNFILTERED,
    Filter,
    matches_of,
    page_of,
    untrained_ids,
)

if TYPE_CHECKING:
    import pandas as pd


class Selecting(BaseWidget):
    #: What is in the boxes that have no trait of their own, so that a reloaded page has it back.
    _typed = traitlets.Dict().tag(sync=True)
    #: The tokens chosen in the widget. Setting it chooses them there.
    selected_ids = traitlets.List(traitlets.CInt()).tag(sync=True)

    def _selected(self) -> Matches:
        self.workbench.refresh()
        return self.workbench.search(ids=self.selected_ids)

    @property
    def selection(self) -> "pd.DataFrame":
        """The selected tokens, with the columns of `Workbench.vocab`."""
        return self._selected().to_pandas()


class WithTable(Selecting):
    #: What is in the search box.
    query = traitlets.Unicode().tag(sync=True)
    #: The rest of the search, as the table that was used last has it.
    _search = traitlets.Dict(dict(UNFILTERED)).tag(sync=True)
    _first_page = traitlets.Dict().tag(sync=True)

    @traitlets.validate("query")
    def _check_query(self, proposal: Any) -> str:
        check_unicode("The query", proposal["value"])
        check_limit("The length of the query", len(proposal["value"]), MAX_QUERY_CHARS)
        return str(proposal["value"])

    def _synced(self, state: WidgetState, summary: Summary) -> dict[str, Any]:
        first_page = page_of(summary, state.bench.search(), 0)
        return {**super()._synced(state, summary), "_first_page": first_page}

    def _shown(self) -> Matches:
        self.workbench.refresh()
        wanted = cast(Filter, {**UNFILTERED, **self._search, "text": self.query})
        return matches_of(self._open_state(), wanted, untrained_ids(self.workbench, wanted))

    @property
    def filtered(self) -> "pd.DataFrame":
        """The rows that the table shows, after search, filters and sorting."""
        return self._shown().to_pandas()

    def to_csv(self, path: str | os.PathLike[str], *, selection: bool = False) -> None:
        """Writes the rows that the table shows, so that a spreadsheet takes none for a formula.

        Args:
            path: The file. One that is there is replaced.
            selection: Writes the selected rows instead.

        Example:
            >>> VocabTable(tok, query="reserved").to_csv("slots.csv")
        """
        rows = self._selected() if selection else self._shown()
        Path(path).write_bytes(rows.to_csv().encode())


class WithText(Selecting):
    #: What is in the playground's text box.
    text = traitlets.Unicode().tag(sync=True)
    #: What was typed into the Chat mode, so that a reloaded page has it back.
    _chat = traitlets.Dict().tag(sync=True)

    @traitlets.validate("text")
    def _check_text(self, proposal: Any) -> str:
        check_text("The text", proposal["value"])
        return str(proposal["value"])
