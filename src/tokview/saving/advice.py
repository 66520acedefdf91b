"""The way out of a refused save. A way is tried before it is offered."""

from pathlib import Path

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import SaveError
from tokview.core.phrases import quote
from tokview.core.state import State
from tokview.saving.attempt import Attempt, would_save
from tokview.saving.verify import verify

#: Each suspect costs a load, so only the files that choose the class are tried one by one.
_SUSPECTS = ("tekken.json", "config.json")


def refusal(live: Snapshot, failed: Attempt, stage: Path, *, generic: bool) -> SaveError:
    opening = f"Nothing was saved, because {failed.problem}\n"
    if way := _missing_token(live.state):
        return SaveError(opening + way)
    if failed.neighbours and would_save(live, generic=generic):
        culprit = _culprit(live, stage, failed, generic)
        return SaveError(
            f"{opening}{culprit} in that folder makes transformers load it that way. "
            "Save into an empty folder."
        )
    if not generic and not live.is_generic and would_save(live, generic=True):
        is_free = not failed.neighbours or would_save(live, failed.plan.path, generic=True)
        return SaveError(
            f"{opening}{live.class_name} rebuilds parts of the tokenizer when it loads. "
            "The generic class keeps them, but lacks that class's own methods."
            + ("" if is_free else " It also needs an empty folder."),
            remedy="generic_class",
        )
    loader = "transformers" if generic or live.is_generic else live.class_name
    return SaveError(f"{opening}{loader} does not restore this from any files that tokview writes.")


def _culprit(live: Snapshot, stage: Path, failed: Attempt, generic: bool) -> str:
    neighbours = failed.neighbours
    for name in (*_SUSPECTS, *live.class_files):
        others = [path for path in neighbours if path.name != name]
        is_there = len(others) < len(neighbours)
        if is_there and not verify(live, stage, others, failed.way, generic=generic).problem:
            return name
    return "Another file"


def _missing_token(state: State) -> str | None:
    named = [*state.roles.items(), *(("listed special token", text) for text in state.extras)]
    for role, text in named:
        if text and (id_ := state.id_of(text)) is None:
            return f"The {role} {quote(text)} is not in the vocabulary: add it first."
        if text and id_ not in state.added:
            return (
                f"The {role} {quote(text)} is an ordinary token, which loading makes special. "
                "Choose another, or add this one, which promotes it."
            )
    return None
