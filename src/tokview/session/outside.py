"""A change that the user made directly on the tokenizer, as a step of the history."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from tokview.backends.compat.attributes import EXTRAS_ATTRIBUTE, as_stored_templates
from tokview.backends.snapshot import Snapshot
from tokview.backends.snapshot_delta import SnapshotDelta
from tokview.core.errors import TokviewError
from tokview.core.phrases import join_phrases
from tokview.core.state import State, find_changed_settings
from tokview.diffing.diff import Diff
from tokview.diffing.differences import diff_snapshots
from tokview.edits.add import write_added_token
from tokview.edits.configure import Configure
from tokview.edits.edit import Edit, Situation
from tokview.session.history import HistoryEntry
from tokview.session.step import Step

_AREAS_WITHOUT_CALL = ("removed", "renamed", "moved", "pipeline")


def make_outside_entry(before: Snapshot, after: Snapshot) -> HistoryEntry:
    """Makes the step between two snapshots. Nobody planned it, so it is found by comparing."""
    changes = diff_snapshots(before, after, probes=False)
    what = join_phrases(changes.sentences(most=3)) or _describe_other_attributes(
        before.state, after.state
    )
    code = "\n".join(_write_code(before.state, after, changes))
    return HistoryEntry(
        Step(f"Outside tokview: {what}", code, outside=True),
        SnapshotDelta.between(after, before),
        renames={change.after: change.before for change in changes["renamed"]},
        own_settings=find_changed_settings(before.state, after.state),
    )


def _describe_other_attributes(old: State, new: State) -> str:
    names = [
        name
        for name in {**old.options, **new.options}
        if old.options.get(name) != new.options.get(name)
    ]
    return f"{join_phrases(names) or 'the way that it is stored'} changed"


def _write_code(old: State, after: Snapshot, changes: Diff) -> Iterator[str]:
    """Writes the plain transformers calls that repeat the change.

    A change that has no such call stops the script, rather than replay wrongly.
    """
    new = after.state
    yield "# Changed outside tokview:"
    changed = [token for id_, token in new.added.items() if old.added.get(id_) != token]
    if changed:
        yield "tok.add_tokens(["
        yield from (f"    {write_added_token(token)}," for token in changed)
        yield "])"
    yield from _write_assignments(old, new)
    rest = [change for change in changes if change.area in _AREAS_WITHOUT_CALL]
    if old.affixes != new.affixes and (edit := _find_affix_edit(old, after)):
        yield edit.to_code()
        rest = [change for change in rest if change.subject != "post_processor"]
    if rest:
        message = f"Repeat this change here: {rest[0]}"
        yield f"raise NotImplementedError({message!r})"


def _write_assignments(old: State, new: State) -> Iterator[str]:
    """Writes a line for each role, setting, option or template that differs."""
    for role in {**old.roles, **new.roles}:
        text = new.roles.get(role)
        if text == old.roles.get(role):
            continue
        if role.isidentifier():
            yield f"tok.{role} = {text!r}"
        else:
            yield f"setattr(tok, {role!r}, {text!r})"
    if new.extras != old.extras:
        yield f"tok.{EXTRAS_ATTRIBUTE} = {list(new.extras)!r}"
    for name, value in new.settings.items():
        if value != old.settings[name]:
            yield f"tok.{name} = {'int(1e30)' if value is None else repr(value)}"
    for name, value in new.options.items():
        if value != old.options.get(name) and name.isidentifier():
            yield f"tok.{name} = {value!r}"
    if new.templates != old.templates:
        yield f"tok.chat_template = {as_stored_templates(new.templates)!r}"


def _find_affix_edit(old: State, after: Snapshot) -> Edit | None:
    """Finds the edit that does what assigning `add_bos_token` or `add_eos_token` did, if any."""
    new = after.state
    edit = Configure({"add_bos": new.adds_bos, "add_eos": new.adds_eos}, force=True)
    with suppress(TokviewError):
        with_old_affixes = replace(new, pipeline=old.pipeline)
        planned = edit.plan(Situation(with_old_affixes, after)).state
        return edit if planned.affixes == new.affixes else None
    return None
