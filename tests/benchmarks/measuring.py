import gc
import statistics
import time
from typing import NamedTuple


class Result(NamedTuple):
    measure: str
    ours: float
    unit: str
    #: The most that the ratio may be, or without a peer, the figure itself.
    target: float | None = None
    peer: str = ""
    theirs: float | None = None

    def row(self):
        figure = self.ours / self.theirs if self.theirs else self.ours
        against = f"{self.peer}: {number(self.theirs)} {self.unit}" if self.theirs else ""
        ratio = f"{figure:.3f}" if self.theirs else ""
        target = (
            ""
            if self.target is None
            else f"{number(self.target)}{'' if self.theirs else ' ' + self.unit}"
        )
        verdict = "" if self.target is None else "yes" if figure <= self.target else "**no**"
        cells = (self.measure, f"{number(self.ours)} {self.unit}", against, ratio, target, verdict)
        return f"| {' | '.join(cells)} |"


HEAD = "| Measure | tokview | Against | Ratio | At most | Met |\n|---|--:|---|--:|--:|---|"


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def milliseconds(work, set_up=lambda: None, runs=5):
    """The median. `set_up` is not timed, and hands its result to `work`."""
    times = []
    for _ in range(runs):
        subject = set_up()
        gc.collect()
        started = time.perf_counter()
        work(subject)
        times.append((time.perf_counter() - started) * 1000)
    return statistics.median(times)


def prose(size):
    from tests.support.browser import ROOT

    corpus = (ROOT / "scripts/example_corpus.txt").read_text(encoding="utf-8")
    return (corpus * (size // len(corpus) + 1)).encode()[:size].decode(errors="ignore")
