"""Verifies a staged save by loading it, and comparing that with the live tokenizer."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import SaveError
from tokview.core.file_names import TOKENIZER_FILE
from tokview.core.phrases import quote, quote_all
from tokview.diffing.change import Change
from tokview.diffing.diff import Diff
from tokview.diffing.differences import diff_snapshots, find_id_changes
from tokview.diffing.probes import find_probe_changes, list_notable_tokens
from tokview.formats.hf import reloading
from tokview.formats.hf.export import SaveStrategy
from tokview.formats.hf.processor_files import find_processor_mismatch

#: A tokenizer.json holds no roles, settings or templates.
_NOT_IN_THE_FILE = ("roles", "extras", "settings", "templates")


class ReloadResult(NamedTuple):
    """What loading the staged files has shown."""

    #: Why the files are not the live tokenizer, if they are not.
    problem: str | None
    notes: Sequence[str] = ()


def verify(
    live: Snapshot, stage: Path, neighbours: Sequence[Path], way: SaveStrategy, *, generic: bool
) -> ReloadResult:
    """Loads the stage as transformers would, and its tokenizer.json as other runtimes would.

    `neighbours` are the files that will lie beside the staged ones.
    """
    try:
        with _borrowing(neighbours, stage):
            reloaded = reloading.reload(stage, live, generic=generic)
        compared = _compare(live, reloaded, generic=generic)
        del reloaded  # Frees its memory before the next load.
        if compared.problem:
            return compared
        in_file = live.in_state(way.file_state) if way.file_state else live
        problem = _compare_tokenizer_file(in_file, stage)
        return ReloadResult(problem, [*compared.notes, *_compare_fast_class(live, stage)])
    except SaveError as error:
        return ReloadResult(f"{str(error).removesuffix('.')}.")


def is_loaded_as(live: Snapshot, stage: Path, files: Sequence[Path]) -> bool:
    """Tells whether these files, put into the empty `stage`, load as this tokenizer."""
    with suppress(SaveError), _borrowing(files, stage):
        return _compare(live, reloading.reload(stage, live), generic=False).problem is None
    return False


def verify_processor(processor: Any, stage: Path, neighbours: Sequence[Path]) -> None:
    """Refuses the save if the staged files do not load as this processor."""
    try:
        with _borrowing(neighbours, stage):
            problem = find_processor_mismatch(processor, stage)
    except SaveError as error:
        problem = str(error)
    if problem:
        raise SaveError(f"Nothing was saved, because {problem}")


@contextmanager
def _borrowing(neighbours: Sequence[Path], stage: Path) -> Iterator[None]:
    """Links the neighbours into the stage, since a config.json can change the class that loads."""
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


def _compare(live: Snapshot, reloaded: Snapshot, *, generic: bool) -> ReloadResult:
    """Compares the two. A difference that no files could avoid is a note, and not a problem."""
    notes = []
    changes = _find_differences_in_use(live, reloaded, decode=not generic)
    harmless = [change for change in changes if _is_only_special_flag(change, live)]
    if harmless:
        # That flag changes how text decodes, so decoding is left out.
        changes = _find_differences_in_use(live, reloaded, decode=False)
        changes = [change for change in changes if change not in harmless]
        tokens = [change.subject for change in harmless]
        notes.append(
            f"Loading changes the special flag of {quote_all(tokens)}, as it "
            "does for every token in all_special_tokens."
        )
    if generic and changes and _is_only_class_code(live, reloaded, changes):
        notes.append(
            f"Only the code of {live.class_name} encodes {quote(changes[0].subject)} as it is "
            "encoded here."
        )
    elif changes:
        return ReloadResult(_describe_mismatch(f"AutoTokenizer ({reloaded.class_name})", changes))
    return ReloadResult(None, notes)


def _find_differences_in_use(live: Snapshot, reloaded: Snapshot, *, decode: bool) -> list[Change]:
    """Finds what differs between the two, if need be after a call of each.

    Some classes set their pipeline up anew in each call, so the idle one proves nothing.
    """
    if not reloaded.is_generic:
        ours, theirs = live.state, reloaded.state
        if ours.pipeline != theirs.pipeline or ours.affixes != theirs.affixes:
            live = reloading.simulate_call(live)
            reloaded = reloading.simulate_call(reloaded)
    return diff_snapshots(live, reloaded, decode=decode).changes


def _is_only_special_flag(change: Change, live: Snapshot) -> bool:
    """Tells whether a change is just the special flag of a token in `all_special_tokens`."""
    listed = (*live.state.roles.values(), *live.state.extras)
    if change.area != "flags" or change.subject not in listed:
        return False
    differing_flags = set(change.before.split(", ")) ^ set(change.after.split(", "))
    return differing_flags - {"added"} == {"special"}


def _is_only_class_code(live: Snapshot, generic: Snapshot, changes: list[Change]) -> bool:
    """Tells whether the changes come only from the methods of the live tokenizer's class."""
    if any(change.area != "probes" for change in changes):
        return False
    tokens = list_notable_tokens(live)
    return not any(find_probe_changes(reloading.strip_class(live), generic, tokens, decode=False))


def _compare_tokenizer_file(live: Snapshot, stage: Path) -> str | None:
    """Says what tokenizer.json gets wrong when it is read alone, as other runtimes read it."""
    if live.state.pipeline is None or live.state.pipeline.custom:
        return None  # The file cannot hold a stage that is written in Python.
    bare = reloading.reload_file(stage / TOKENIZER_FILE, live)
    changes = diff_snapshots(reloading.strip_class(live), bare, decode=False).changes
    mismatches = [change for change in changes if change.area not in _NOT_IN_THE_FILE]
    return _describe_mismatch("tokenizers.Tokenizer.from_file", mismatches) if mismatches else None


def _compare_fast_class(live: Snapshot, stage: Path) -> list[str]:
    """Gives a note if a slow tokenizer fails or has other ids once it is converted to a fast one.

    Gemma's converter, for one, puts any pad token at id 0.
    """
    try:
        converted = reloading.reload_converted(stage, live)
    except SaveError as error:
        outcome = str(error).removesuffix(".")
    else:
        changes = [] if converted is None else find_id_changes(live, converted)
        if not changes:
            return []
        outcome = f"gives other ids ({Diff(changes).sentences(most=1)[0]})"
    return [f"Load it with use_fast=False. AutoTokenizer's default, the fast class, {outcome}."]


def _describe_mismatch(loader: str, changes: list[Change]) -> str:
    listing = "".join(f"\n  • {line}" for line in Diff(changes).sentences(most=2))
    return f"{loader} would load something else (live → loaded):{listing}"
