"""One text under several tokenizers."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from tokview.core import static_html
from tokview.core.phrases import count
from tokview.encoding.passages import Passage, passages
from tokview.encoding.trace import Trace

if TYPE_CHECKING:
    import pandas as pd


class Comparison:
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

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {count(len(t), 'token')}" for name, t in self.traces.items())

    def _repr_html_(self) -> str:
        cells = [Markup(trace._repr_html_()) for trace in self.traces.values()]
        return str(static_html.table(list(self.traces), [cells]))
