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
    find_untrained_ids,
    make_page,
    search_by_filter,
)

if TYPE_CHECKING:
    import pandas as pd


class WithSelection(BaseWidget):
    """A widget in which tokens can be chosen."""

    #: What is in the boxes that have no trait of their own, so that a reloaded page has it back.
    _typed = traitlets.Dict().tag(sync=True)
    #: The tokens chosen in the widget. Setting it chooses them there.
    selected_ids = traitlets.List(traitlets.CInt()).tag(sync=True)

    def _search_selected(self) -> Matches:
        self.workbench.refresh()
        return self.workbench.search(ids=self.selected_ids)

    @property
    def selection(self) -> "pd.DataFrame":
        """The selected tokens, with the columns of `Workbench.vocab`."""
        return self._search_selected().to_pandas()


class WithTable(WithSelection):
    """A widget with the vocabulary table."""

    _starts_with_table = True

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

    def _compute_traits(self, state: WidgetState, summary: Summary) -> dict[str, Any]:
        first_page = make_page(summary, state.bench.search(), 0)
        return {**super()._compute_traits(state, summary), "_first_page": first_page}

    def _search_shown(self) -> Matches:
        self.workbench.refresh()
        wanted = cast(Filter, {**UNFILTERED, **self._search, "text": self.query})
        among = find_untrained_ids(self.workbench, wanted)
        return search_by_filter(self._require_state(), wanted, among)

    @property
    def filtered(self) -> "pd.DataFrame":
        """The rows that the table shows, after search, filters and sorting."""
        return self._search_shown().to_pandas()

    def to_csv(self, path: str | os.PathLike[str], *, selection: bool = False) -> None:
        """Writes the rows that the table shows, so that a spreadsheet takes none for a formula.

        Args:
            path: The file. One that is there is replaced.
            selection: Writes the selected rows instead.

        Example:
            >>> VocabTable(tok, query="reserved").to_csv("slots.csv")
        """
        matches = self._search_selected() if selection else self._search_shown()
        Path(path).write_bytes(matches.to_csv().encode())


class WithText(WithSelection):
    """A widget with the playground."""

    #: What is in the playground's text box.
    text = traitlets.Unicode().tag(sync=True)
    #: What was typed into the Chat mode, so that a reloaded page has it back.
    _chat = traitlets.Dict().tag(sync=True)

    @traitlets.validate("text")
    def _check_text(self, proposal: Any) -> str:
        check_text("The text", proposal["value"])
        return str(proposal["value"])
