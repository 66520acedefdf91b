"""The history as a Python script."""

from collections.abc import Sequence

from tokview.session.history import Entry


def to_code(done: Sequence[Entry]) -> str:
    body = [entry.step.code for entry in done]
    imports = ["from tokview import Workbench"]
    if any("AddedToken(" in code for code in body):
        imports.insert(0, "from tokenizers import AddedToken")
    model = ", model=model" if any(entry.needs_model for entry in done) else ""
    opening = f"bench = Workbench(tok{model})"
    if any("processor" in entry.step.changed for entry in done):
        opening += "  # tok must be the processor, so that it changes too"
    return "\n".join([*imports, "", opening, *body, ""])
