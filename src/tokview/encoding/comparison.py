"""One text under several tokenizers, cut into the passages that all of them end a token at."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from markupsafe import Markup

from tokview.core import static_html
from tokview.core.phrases import count
from tokview.core.report import Outline, Report
from tokview.encoding.trace import Trace

if TYPE_CHECKING:
    import pandas as pd


class Passage(NamedTuple):
    """The shortest stretch of a text that is whole tokens for each tokenizer."""

    #: Both are the same for what is put around the text, such as BOS.
    start: int
    end: int
    #: By tokenizer name, the positions of its tokens in its trace.
    tokens: dict[str, range]
    #: Whether the tokenizers split it in different places.
    differs: bool


class Comparison(Report):
    """One text under several tokenizers, side by side."""

    def __init__(self, traces: Iterable[tuple[str, Trace]]) -> None:
        #: By tokenizer name. A name that repeats gets a number.
        self.traces: dict[str, Trace] = {}
        for name, trace in traces:
            if name in self.traces:
                name = f"{name} ({len(self.traces) + 1})"
            self.traces[name] = trace

    def passages(self) -> list[Passage]:
        """Cuts the text into stretches that line up across the tokenizers.

        Returns:
            Each `Passage` in order. A tokenizer that gives no offsets is in none of them.

        Example:
            >>> found = bench.compare("Hello world", example_tokenizer()).passages()
            >>> [(passage.start, passage.end, passage.differs) for passage in found]
            [(0, 0, False), (0, 5, False), (5, 11, False)]
        """
        with_offsets = {
            name: trace for name, trace in self.traces.items() if trace.details.spans is not None
        }
        return _find_passages(with_offsets) if with_offsets else []

    def to_pandas(self) -> "pd.DataFrame":
        """Gives the counts as a DataFrame, with a line for each tokenizer."""
        import pandas as pd

        columns = ["tokens", "characters", "bytes", "unknown", "dropped"]
        counts = [trace.counts for trace in self.traces.values()]
        return pd.DataFrame(counts, list(self.traces))[columns]

    def to_dict(self) -> dict[str, Any]:
        """Gives each trace as plain data, by tokenizer name."""
        return {name: trace.to_dict() for name, trace in self.traces.items()}

    def _outline(self) -> Outline:
        lines = [f"{name}: {count(len(trace), 'token')}" for name, trace in self.traces.items()]
        return Outline(f"Comparison of {count(len(lines), 'tokenizer')}", lines)

    def _html(self) -> Markup:
        cells = [trace._html() for trace in self.traces.values()]
        return static_html.table(list(self.traces), [cells])


def _find_passages(traces: Mapping[str, Trace]) -> list[Passage]:
    """Cuts the text wherever no trace is inside a token. Each trace must have offsets."""
    size = len(next(iter(traces.values())).text)
    ends_by_name = {name: _list_token_ends(trace, size) for name, trace in traces.items()}
    is_cut = np.zeros(size + 2, bool)
    for ends in ends_by_name.values():
        is_cut[np.array(ends, int).clip(0)] = True
    for trace in traces.values():
        for start, end in trace.details.spans or ():
            is_cut[start + 1 : end] = False

    passages = []
    firsts = dict.fromkeys(traces, 0)
    start = 0
    for cut in (-1, *np.flatnonzero(is_cut).tolist()):
        stops = {name: bisect_left(ends, cut + 1) for name, ends in ends_by_name.items()}
        tokens = {name: range(firsts[name], stops[name]) for name in traces}
        if not any(tokens.values()):
            continue
        splits = {tuple(ends[firsts[name] : stops[name]]) for name, ends in ends_by_name.items()}
        end = min(max(cut, 0), size)
        passages.append(Passage(start, end, tokens, differs=len(splits) > 1))
        firsts = stops
        start = end
    return passages


def _list_token_ends(trace: Trace, size: int) -> list[int]:
    """Lists where each token ends, in an order that never falls.

    A token that is put before the text ends at -1, and one after it ends past its end.
    """
    details = trace.details
    ends = []
    last = -1
    for (_, end), is_inserted in zip(details.spans or (), details.inserted or (), strict=True):
        if not is_inserted:
            last = max(last, end)
        elif last >= 0:
            last = size + 1
        ends.append(last)
    return ends
