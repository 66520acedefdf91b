"""The Changes tab."""

from typing import TypedDict

from tokview.widgets.rpc.request import Request, reads


class HistoryStep(TypedDict):
    description: str
    outside: bool
    undone: bool


class HistoryView(TypedDict):
    steps: list[HistoryStep]
    differences: list[str]
    code: str


@reads
def history(request: Request) -> HistoryView:
    bench = request.bench
    done = bench.history
    steps = [(step, False) for step in done] + [(step, True) for step in bench.undone]
    return {
        "steps": [
            {"description": step.description, "outside": step.outside, "undone": undone}
            for step, undone in steps
        ],
        "differences": bench.changes().sentences() if done else [],
        "code": bench.to_code(),
    }
