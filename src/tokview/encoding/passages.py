"""Cuts one text into the passages that several tokenizers all end a token at."""

from bisect import bisect_left
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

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
