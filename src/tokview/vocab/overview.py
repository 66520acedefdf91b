"""A tokenizer in a few words, for the header, the repr and the static fallback."""

from pathlib import PurePath

from tokview.backends.snapshot import Snapshot
from tokview.core.phrases import count
from tokview.formats.example import FOLDER as EXAMPLE_FOLDER


def display_name(snapshot: Snapshot) -> str:
    """Never a whole path, so that a notebook's output is the same on every machine."""
    path = PurePath(snapshot.origin)
    if path == EXAMPLE_FOLDER:
        return "example"
    if path.parent.name == "snapshots":
        return path.parent.parent.name.rpartition("--")[2]
    if path.suffix == ".json":
        return f"{path.parent.name}/{path.name}".lstrip("/")
    return path.name or "tokenizer"


def facts(snapshot: Snapshot) -> list[str]:
    state = snapshot.state
    kind = f"{'byte-level ' if state.spelling.byte_alphabet else ''}{state.base.kind}"
    sizes = [count(state.size, "token"), f"{len(state.added):,} added"]
    if not snapshot.can("encode"):
        listed = {*state.added_ids, *state.extras, *state.roles.values()}
        sizes = [count(len(listed), "listed token")]
    most = state.settings["model_max_length"]
    length = f"max length {'not set' if most is None else format(most, ',')}"
    is_approximate = snapshot.source is not None and snapshot.source.doubt is not None
    return [kind, *sizes, length, *["approximate splitting"] * is_approximate]
