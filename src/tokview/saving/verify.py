"""Proves a staged save by loading it."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import SaveError
from tokview.core.file_names import TOKENIZER_FILE
from tokview.core.phrases import quote, quoted
from tokview.diffing.change import Change
from tokview.diffing.diff import Diff
from tokview.diffing.differences import differences, id_changes
from tokview.diffing.probes import notable_tokens, probe_changes
from tokview.formats.hf import reloading
from tokview.formats.hf.export import Way
from tokview.formats.hf.processor_files import processor_mismatch

#: A tokenizer.json holds no roles, settings or templates.
_NOT_IN_THE_FILE = ("roles", "extras", "settings", "templates")


class Verdict(NamedTuple):
    #: Why the files are not the live tokenizer, if they are not.
    problem: str | None
    notes: Sequence[str] = ()


def verify(
    live: Snapshot, stage: Path, neighbours: Sequence[Path], way: Way, *, generic: bool
) -> Verdict:
    """`neighbours` are the files that will lie beside the staged ones."""
    try:
        with _borrowing(neighbours, stage):
            reloaded = reloading.reload(stage, live, generic=generic)
        verdict = _compare(live, reloaded, generic)
        del reloaded
        if verdict.problem:
            return verdict
        meant = live.in_state(way.file_state) if way.file_state else live
        return Verdict(
            _file_problem(meant, stage), [*verdict.notes, *_fast_class_notes(live, stage)]
        )
    except SaveError as error:
        return Verdict(f"{str(error).removesuffix('.')}.")


def loads_as(live: Snapshot, stage: Path, files: Sequence[Path]) -> bool:
    """Whether these files, in the empty `stage`, give this tokenizer."""
    with suppress(SaveError), _borrowing(files, stage):
        return _compare(live, reloading.reload(stage, live), False).problem is None
    return False


def verify_processor(processor: Any, stage: Path, neighbours: Sequence[Path]) -> None:
    try:
        with _borrowing(neighbours, stage):
            problem = processor_mismatch(processor, stage)
    except SaveError as error:
        problem = str(error)
    if problem:
        raise SaveError(f"Nothing was saved, because {problem}")


@contextmanager
def _borrowing(neighbours: Sequence[Path], stage: Path) -> Iterator[None]:
    """A config.json beside a tokenizer can change the class that loads it."""
    try:
        for path in neighbours:
            try:
                (stage / path.name).symlink_to(path)
            except OSError:
                if path.suffix == ".json":
                    shutil.copyfile(path, stage / path.name)
        yield
    finally:
        for path in neighbours:
            (stage / path.name).unlink(missing_ok=True)


def _compare(live: Snapshot, reloaded: Snapshot, generic: bool) -> Verdict:
    changes, notes = differences_when_used(live, reloaded, decode=not generic), []
    if harmless := [change for change in changes if _only_makes_it_special(change, live)]:
        changes = differences_when_used(live, reloaded, decode=False)  # It differs by that flag.
        changes = [change for change in changes if change not in harmless]
        notes.append(
            f"Loading changes the special flag of {quoted([c.subject for c in harmless])}, as it "
            "does for every token in all_special_tokens."
        )
    if generic and changes and _is_only_class_code(live, reloaded, changes):
        notes.append(
            f"Only the code of {live.class_name} encodes {quote(changes[0].subject)} as it is "
            "encoded here."
        )
    elif changes:
        return Verdict(_mismatch(f"AutoTokenizer ({reloaded.class_name})", changes))
    return Verdict(None, notes)


def _is_only_class_code(live: Snapshot, generic: Snapshot, changes: list[Change]) -> bool:
    if any(change.area != "probes" for change in changes):
        return False
    tokens = notable_tokens(live)
    return not any(probe_changes(reloading.without_class(live), generic, tokens, False))


def differences_when_used(live: Snapshot, reloaded: Snapshot, *, decode: bool) -> list[Change]:
    """Some classes set their pipeline up anew in each call, so the idle one proves nothing."""
    one, other = ((side.state.pipeline, side.state.layout) for side in (live, reloaded))
    if not reloaded.is_generic and one != other:
        live, reloaded = reloading.after_a_call(live), reloading.after_a_call(reloaded)
    return differences(live, reloaded, decode=decode).changes


def _file_problem(live: Snapshot, stage: Path) -> str | None:
    """Other runtimes read tokenizer.json alone. It cannot hold a stage written in Python."""
    if live.state.pipeline is None or live.state.pipeline.custom:
        return None
    bare = reloading.reload_file(stage / TOKENIZER_FILE, live)
    changes = differences(reloading.without_class(live), bare, decode=False).changes
    mismatches = [change for change in changes if change.area not in _NOT_IN_THE_FILE]
    return _mismatch("tokenizers.Tokenizer.from_file", mismatches) if mismatches else None


def _fast_class_notes(live: Snapshot, stage: Path) -> list[str]:
    """Converting a slow tokenizer can move ids: Gemma's converter puts any pad token at 0."""
    try:
        converted = reloading.reload_converted(stage, live)
    except SaveError as error:
        outcome = str(error).removesuffix(".")
    else:
        if converted is None or not (changes := id_changes(live, converted)):
            return []
        outcome = f"gives other ids ({Diff(changes).sentences(most=1)[0]})"
    return [f"Load it with use_fast=False. AutoTokenizer's default, the fast class, {outcome}."]


def _only_makes_it_special(change: Change, live: Snapshot) -> bool:
    listed = (*live.state.roles.values(), *live.state.extras)
    if change.area != "flags" or change.subject not in listed:
        return False
    before, after = (set(flags.split(", ")) - {"added"} for flags in (change.before, change.after))
    return before ^ after == {"special"}


def _mismatch(reader: str, changes: list[Change]) -> str:
    listing = "".join(f"\n  • {line}" for line in Diff(changes).sentences(most=2))
    return f"{reader} would load something else (live → loaded):{listing}"
