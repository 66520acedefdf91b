"""A change that the user made directly on the tokenizer, as a step of the history."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from tokview.backends.compat.attributes import EXTRAS_ATTRIBUTE, stored_templates
from tokview.backends.snapshot import Snapshot
from tokview.backends.snapshot_delta import SnapshotDelta
from tokview.core.errors import TokviewError
from tokview.core.phrases import joined
from tokview.core.state import State, changed_settings
from tokview.diffing.diff import Diff
from tokview.diffing.differences import differences
from tokview.edits.add import added_token_code
from tokview.edits.configure import Configure
from tokview.edits.edit import Edit, Situation
from tokview.session.history import Entry
from tokview.session.step import Step


def outside_entry(before: Snapshot, after: Snapshot) -> Entry:
    """Nobody planned this step, so it is the only one that is found by comparing."""
    changes = differences(before, after, probes=False)
    what = joined(changes.sentences(most=3)) or _other_attributes(before.state, after.state)
    code = "\n".join(_code(before.state, after, changes))
    return Entry(
        Step(f"Outside tokview: {what}", code, outside=True),
        SnapshotDelta.between(after, before),
        renames={change.after: change.before for change in changes["renamed"]},
        own_settings=changed_settings(before.state, after.state),
    )


def _other_attributes(old: State, new: State) -> str:
    names = [
        name
        for name in {**old.options, **new.options}
        if old.options.get(name) != new.options.get(name)
    ]
    return f"{joined(names) or 'the way that it is stored'} changed"


def _code(old: State, after: Snapshot, changes: Diff) -> Iterator[str]:
    """Plain transformers calls. What has none stops the script, rather than replay wrongly."""
    new = after.state
    yield "# Changed outside tokview:"
    changed = [token for id_, token in new.added.items() if old.added.get(id_) != token]
    if changed:
        yield "tok.add_tokens(["
        yield from (f"    {added_token_code(token)}," for token in changed)
        yield "])"
    for role in {**old.roles, **new.roles}:
        if (text := new.roles.get(role)) != old.roles.get(role):
            yield (
                f"tok.{role} = {text!r}"
                if role.isidentifier()
                else f"setattr(tok, {role!r}, {text!r})"
            )
    if new.extras != old.extras:
        yield f"tok.{EXTRAS_ATTRIBUTE} = {list(new.extras)!r}"
    for name, value in new.settings.items():
        if value != old.settings[name]:
            yield f"tok.{name} = {'int(1e30)' if value is None else repr(value)}"
    for name, value in new.options.items():
        if value != old.options.get(name) and name.isidentifier():
            yield f"tok.{name} = {value!r}"
    if new.templates != old.templates:
        yield f"tok.chat_template = {stored_templates(new.templates)!r}"
    rest = [c for c in changes if c.area in ("removed", "renamed", "moved", "pipeline")]
    if old.layout != new.layout and (edit := _same_affixes(old, after)):
        yield edit.to_code()
        rest = [change for change in rest if change.subject != "post_processor"]
    if rest:
        yield f"raise NotImplementedError({f'Repeat this change here: {rest[0]}'!r})"


def _same_affixes(old: State, after: Snapshot) -> Edit | None:
    """The edit that does what assigning `add_bos_token` or `add_eos_token` did, if one does."""
    new = after.state
    edit = Configure({"add_bos": new.adds_bos, "add_eos": new.adds_eos}, force=True)
    with suppress(TokviewError):
        with_old_affixes = replace(new, pipeline=old.pipeline)
        planned = edit.plan(Situation(with_old_affixes, after)).state
        return edit if planned.layout == new.layout else None
    return None
