"""What needs the tokenizers of two sessions: their diff, and one taking the other's template."""

from dataclasses import replace
from typing import Any

from tokview.backends.library_errors import hide_panics
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import EditError
from tokview.core.phrases import quote
from tokview.diffing.conversion import diff_with_gguf
from tokview.diffing.diff import Diff
from tokview.diffing.differences import diff_snapshots
from tokview.diffing.folder_changes import find_file_changes
from tokview.edits.adoption import choose_adoption_edits
from tokview.edits.edit import Batch
from tokview.formats.hf.processor_files import read_processor_templates
from tokview.session.session import Session
from tokview.vocab.overview import choose_display_name


def diff_sessions(first: Session, second: Session) -> Diff:
    """Gives what changes from the first to the second. Files count only while nothing is edited."""
    with hide_panics():  # A text that one of them fails on is reported as a difference.
        before = first.read()
        after = second.read()
        is_same_file = before.foreign_file is not None and before.foreign_file == after.foreign_file
        if _is_unedited_gguf(first) != _is_unedited_gguf(second) and not is_same_file:
            return diff_with_gguf(before, after, gguf_is_first=_is_unedited_gguf(first))
        diff = diff_snapshots(before, after)
        is_edited = bool(first.history.done or second.history.done)
        if first.driver.folder and second.driver.folder and not is_edited:
            diff.changes += find_file_changes(
                diff, first.driver.folder, second.driver.folder, before
            )
        return diff


def _is_unedited_gguf(session: Session) -> bool:
    file = session.history.current.foreign_file
    return file is not None and file.format == "GGUF" and not session.history.done


def choose_adoption(session: Session, theirs: Snapshot, their_processor: Any) -> Batch:
    """Gives the edits by which a session's tokenizer takes the chat template of another."""
    name = quote(choose_display_name(theirs))
    templates = read_processor_templates(their_processor) or theirs.state.templates
    if not templates:
        raise EditError(f"{name} has no chat template. Its instruct or chat model may have one.")
    subject = session.subject()
    subject.snapshot.require("edit", EditError)
    edit = choose_adoption_edits(subject.situation, theirs.state, templates, name)
    if subject.processor_templates not in ({}, subject.state.templates, templates):
        note = "The processor keeps its own template, which chats still get. Assign it too."
        edit = replace(edit, notes=(*edit.notes, note))
    return edit
