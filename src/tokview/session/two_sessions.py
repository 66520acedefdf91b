"""What needs the tokenizers of two sessions: their diff, and what one takes from the other."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tokview.backends.library_errors import hide_panics
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import EditError, InputError
from tokview.core.limits import MAX_TOKENS_PER_EDIT
from tokview.core.phrases import printable, quote, quote_all
from tokview.core.progress import Progress
from tokview.core.state import State
from tokview.diffing.conversion import diff_with_gguf
from tokview.diffing.diff import Diff
from tokview.diffing.differences import diff_snapshots
from tokview.diffing.folder_changes import find_file_changes
from tokview.edits.adoption import choose_adoption_edits
from tokview.edits.edit import Batch
from tokview.edits.merge_vocabulary import MergeVocabulary, choose_merge
from tokview.formats.hf.processor_files import read_processor_templates
from tokview.model.live.donor import DonorRows, take_donor_rows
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


def choose_tokens_to_take(
    session: Session, source: Session, n: int | None, progress: Progress
) -> MergeVocabulary:
    """Gives the edit by which a session's tokenizer takes another's tokens, and their rows."""
    ours = session.read()
    ours.require("edit", EditError)
    theirs = source.read()
    theirs.require("encode", InputError)
    name = printable(choose_display_name(theirs))
    edit = replace(choose_merge(ours, theirs.state, name, n or MAX_TOKENS_PER_EDIT, progress), n=n)
    has_model = not session.attached.explain_no_rows()
    # Files are read only for a model that can use their rows.
    has_donor = source.attached.model is not None or (has_model and source.attached.checkpoint)
    shared_ids = _find_shared_ids(ours.state, theirs.state)
    if not (edit.source_ids and has_donor and shared_ids):
        return edit

    progress("Reading the trained rows", 0, None)
    try:
        donor = _take_trained_rows(source, edit.source_ids, shared_ids)
        if has_model and not donor.is_kin_of(session.attached.load_rows()):
            raise EditError("Its model is not a fine-tune of the same base.")
    except (EditError, InputError) as error:
        note = f"The rows of {quote(name)} are not used, so a sync starts them anew. {error.reason}"
        return replace(edit, notes=(*edit.notes, note))
    new_here = map(ours.state.token, session.attached.rows.find_changed(ours.state))
    if both := [token for token in new_here if token in theirs.state.added_ids]:
        note = f"Both have added {quote_all(both)}. Your own rows stay, trained or not."
        edit = replace(edit, notes=(*edit.notes, note))
    return replace(edit, donor=donor)


def _find_shared_ids(ours: State, theirs: State) -> list[int]:
    """Finds the ordinary tokens at the same ids. Empty unless both grew from one vocabulary."""
    pairs = enumerate(zip(ours.base.tokens(), theirs.base.tokens(), strict=False))
    shared = [id_ for id_, (our, their) in pairs if our == their and id_ not in ours.added]
    return shared if 2 * len(shared) > min(ours.base.size, theirs.base.size) else []


def _take_trained_rows(source: Session, ids: Mapping[str, int], shared_ids: list[int]) -> DonorRows:
    """Copies the rows that the source's model has for these of its tokens."""
    with source.lock:
        source.find_checkpoint()
        attached = source.attached
        model = attached.load_rows()
        facts = attached.facts()
        assert facts is not None
        gaps = attached.find_gaps(facts, source.read().state)
        status = gaps.row_status
        if status.is_foreign:
            raise EditError(gaps.token_fault or "")
        untrained = {*gaps.rowless, *status.misplaced, *status.blank}
        trained = {token: id_ for token, id_ in ids.items() if id_ not in untrained}
        if not trained:
            raise EditError("Its model has no rows for these tokens.")
        return take_donor_rows(model, trained, [id_ for id_ in shared_ids if id_ not in untrained])
