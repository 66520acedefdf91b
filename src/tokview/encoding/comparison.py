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


class Passage(NamedTuple):
    """The shortest stretch of a text that is whole tokens for each tokenizer."""

    #: Both are the same for what is put around the text, such as BOS.
    start: int
    end: int
    #: By tokenizer name, the positions of its tokens in its trace.
    tokens: dict[str, range]
    #: Whether the tokenizers split it in different places.
    differs: bool


def passages(traces: Mapping[str, Trace]) -> list[Passage]:
    """Each trace must have offsets."""
    size = len(next(iter(traces.values())).text)
    ends = {name: _token_ends(trace, size) for name, trace in traces.items()}
    is_cut = np.zeros(size + 2, bool)
    for own in ends.values():
        is_cut[np.array(own, int).clip(0)] = True
    for trace in traces.values():
        for start, end in trace.details.spans or ():
            is_cut[start + 1 : end] = False

    found, firsts, start = [], dict.fromkeys(traces, 0), 0
    for cut in (-1, *np.flatnonzero(is_cut).tolist()):
        stops = {name: bisect_left(own, cut + 1) for name, own in ends.items()}
        tokens = {name: range(firsts[name], stops[name]) for name in traces}
        if any(tokens.values()):
            splits = {tuple(ends[name][firsts[name] : stops[name]]) for name in traces}
            end = min(max(cut, 0), size)
            found.append(Passage(start, end, tokens, len(splits) > 1))
            firsts, start = stops, end
    return found


def _token_ends(trace: Trace, size: int) -> list[int]:
    """They never fall. A token put before the text ends at -1, and one after it past its end."""
    details, ends, last = trace.details, [], -1
    for (_, end), is_inserted in zip(details.spans or (), details.inserted or (), strict=True):
        if not is_inserted:
            last = max(last, end)
        elif last >= 0:
            last = size + 1
        ends.append(last)
    return ends


if TYPE_CHECKING:
    import pandas as pd


class Comparison(Report):
    """One text under several tokenizers, side by side."""

    def __init__(self, traces: Iterable[tuple[str, Trace]]) -> None:
        #: By tokenizer name. A name that repeats gets a number.
        self.traces: dict[str, Trace] = {}
        for name, trace in traces:
            taken = name in self.traces
            self.traces[f"{name} ({len(self.traces) + 1})" if taken else name] = trace

    def passages(self) -> list[Passage]:
        """The text in stretches that line up across the tokenizers, marked where they differ.

        Returns:
            Each `Passage` in order. A tokenizer that gives no offsets is in none of them.

        Example:
            >>> found = bench.compare("Hello world", example_tokenizer()).passages()
            >>> [(passage.start, passage.end, passage.differs) for passage in found]
            [(0, 0, False), (0, 5, False), (5, 11, False)]
        """
        placed = {name: t for name, t in self.traces.items() if t.details.spans is not None}
        return passages(placed) if placed else []

    def to_pandas(self) -> "pd.DataFrame":
        """The counts, one row a tokenizer."""
        import pandas as pd

        columns = ["tokens", "characters", "bytes", "unknown", "dropped"]
        return pd.DataFrame([t.counts for t in self.traces.values()], list(self.traces))[columns]

    def to_dict(self) -> dict[str, Any]:
        """Each trace as plain data, by tokenizer name."""
        return {name: trace.to_dict() for name, trace in self.traces.items()}

    def _outline(self) -> Outline:
        lines = [f"{name}: {count(len(trace), 'token')}" for name, trace in self.traces.items()]
        return Outline(f"Comparison of {count(len(lines), 'tokenizer')}", lines)

    def _html(self) -> Markup:
        return static_html.table(list(self.traces), [[own._html() for own in self.traces.values()]])
