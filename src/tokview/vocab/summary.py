"""A tokenizer in a few words, for the header, the repr and the static fallback."""

from pathlib import PurePath

from tokview.backends.snapshot import Snapshot
from tokview.core.phrases import count, joined, quote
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
    if snapshot.tokenizer_class is None:
        listed = {*state.added_ids, *state.extras, *state.roles.values()}
        sizes = [count(len(listed), "listed token")]
    most = state.settings["model_max_length"]
    return [kind, *sizes, f"max length {'not set' if most is None else format(most, ',')}"]


def summary_lines(title: str, snapshot: Snapshot) -> list[str]:
    state = snapshot.state

    def role(name: str) -> str:
        id_ = state.role_id(name)
        return f"{name.removesuffix('_token')} {quote(state.roles[name])}" + (
            "" if id_ is None else f" ({id_})"
        )

    return [
        f"{title}: {display_name(snapshot)}",
        ", ".join(facts(snapshot)),
        f"roles: {joined(map(role, state.roles), len(state.roles), most=8) or 'none'}",
    ]
