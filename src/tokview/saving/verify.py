"""Proves a staged save by loading it."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from tokview.compare.changes import Change, Diff
from tokview.compare.differences import differences
from tokview.errors import SaveError
from tokview.hf import reloading
from tokview.hf.boundary import failing_as
from tokview.hf.snapshot import Snapshot
from tokview.hf.source import TOKENIZER_FILE
from tokview.phrases import quote, quoted

#: A tokenizer.json holds no roles, settings or templates.
_NOT_IN_THE_FILE = ("roles", "extras", "settings", "templates")


@contextmanager
def _with_neighbours(stage: Path, folder: Path, stale: Collection[str]) -> Iterator[None]:
    """A config.json beside a tokenizer can change the class that loads it."""
    borrowed = []
    try:
        for path in folder.iterdir():
            link = stage / path.name
            if path.is_file() and path.name not in stale and not link.exists():
                borrowed.append(link)
                try:
                    link.symlink_to(path)
                except OSError:
                    if path.suffix == ".json":
                        shutil.copyfile(path, link)
        yield
    finally:
        for link in borrowed:
            link.unlink(missing_ok=True)


def verify(
    live: Snapshot, stage: Path, folder: Path, stale: Collection[str], *, generic: bool
) -> list[str]:
    """Raises unless the staged files load as the live tokenizer. Returns notes."""
    with (
        _with_neighbours(stage, folder, stale),
        failing_as(SaveError, "Nothing was saved, because the files would not load"),
    ):
        reloaded = reloading.reload(stage, live, generic=generic)
    changes = differences(live, reloaded, decode=not generic).changes
    harmless = [change for change in changes if _only_makes_a_role_special(change, live)]
    if harmless:  # Decoding differs by just that flag.
        changes = differences(live, reloaded, decode=False).changes
    if mismatches := [change for change in changes if change not in harmless]:
        raise _mismatch(
            f"AutoTokenizer ({reloaded.class_name})", mismatches, live, reloaded, generic
        )
    del reloaded
    if (stage / TOKENIZER_FILE).exists():
        with failing_as(SaveError, f"Nothing was saved, because {TOKENIZER_FILE} would not load"):
            bare = reloading.reload_file(stage / TOKENIZER_FILE, live)
        changes = differences(live, bare, decode=False).changes
        if mismatches := [change for change in changes if change.area not in _NOT_IN_THE_FILE]:
            raise _mismatch("tokenizers.Tokenizer.from_file", mismatches, live, bare, True)
    if not harmless:
        return []
    tokens = quoted([change.subject for change in harmless])
    return [f"Loading changes the special flag of {tokens}, which has a role."]


def _only_makes_a_role_special(change: Change, live: Snapshot) -> bool:
    if change.area != "flags" or change.subject not in live.state.roles.values():
        return False
    before, after = (set(flags.split(", ")) - {"added"} for flags in (change.before, change.after))
    return before ^ after == {"special"}


def _mismatch(
    reader: str, changes: list[Change], live: Snapshot, reloaded: Snapshot, generic: bool
) -> SaveError:
    listing = "".join(f"\n  • {line}" for line in Diff(changes).sentences(most=2))
    way, remedy = _way_out(live, reloaded, generic)
    return SaveError(
        f"Nothing was saved, because {reader} would load something else (live → loaded):"
        f"{listing}\n{way}",
        remedy="generic_class" if remedy else None,
    )


def _way_out(live: Snapshot, reloaded: Snapshot, generic: bool) -> tuple[str, bool]:
    state = live.state
    named = [*state.roles.items(), *(("listed special token", text) for text in state.extras)]
    for role, text in named:
        if text and (id_ := state.id_of(text)) is None:
            return f"The {role} {quote(text)} is not in the vocabulary: add() it first.", False
        if text and id_ not in state.added:
            return (
                f"The {role} {quote(text)} is an ordinary token, which loading makes special. "
                f"Choose another, or call add([{text!r}], promote=True).",
                False,
            )
    if reloaded.class_name != live.class_name and (generic or live.is_generic):
        return (
            "Another file in that folder, such as config.json, makes transformers choose this "
            "class. Save into an empty folder.",
            False,
        )
    if state.pipeline and not (generic or live.is_generic):
        return (
            f"{reloaded.class_name} rebuilds parts of the tokenizer when it loads. "
            "The generic class keeps them, but lacks that class's own methods.",
            True,
        )
    return "Undo the change that causes this, or run check() for a fix.", False
