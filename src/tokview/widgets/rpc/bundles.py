"""The widgets' JavaScript: a first bundle for the first rows, and a second for the other panels."""

from pathlib import Path

from tokview.widgets.rpc.request import Request, reads

FIRST_BUNDLE: Path = Path(__file__).parents[1] / "static" / "widget.js"


def read_panels() -> str:
    return FIRST_BUNDLE.with_name("panels.js").read_text("utf-8")


@reads
def panels(request: Request) -> str:
    """Gives the second bundle."""
    return read_panels()
