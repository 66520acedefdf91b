"""Whether an edit survives the user's own `save_pretrained`, found by trying it."""

import tempfile
from collections.abc import Iterable
from itertools import filterfalse
from pathlib import Path

from tokview.compare.changes import Change, Diff
from tokview.compare.differences import differences
from tokview.errors import EditError, SaveError
from tokview.hf import reloading
from tokview.hf.boundary import failing_as
from tokview.hf.class_code import spelled_out
from tokview.hf.export import save_as_the_user_would
from tokview.hf.snapshot import Snapshot
from tokview.hf.state import STANDARD_ROLES, State, renames_between
from tokview.phrases import quoted
from tokview.vocab.slots import is_placeholder


def check_survives(before: Snapshot, after: Snapshot) -> None:
    _check_reload(before, after)
    if after.tokenizer_class and not after.is_generic:
        # The trial has shown what the class does on load, but not what its methods do later.
        names = renames_between(before.state, after.state)
        check_not_spelled_out(
            after.tokenizer_class, filterfalse(is_placeholder, names), on_load=False
        )


def check_not_spelled_out(cls: type, names: Iterable[str], *, on_load: bool) -> None:
    if fixed := [name for name in names if name in spelled_out(cls, on_load=on_load)]:
        raise EditError(
            f"The code of {cls.__name__} spells out {quoted(fixed)}, so the parts of it that use "
            "that name would give other ids or fail.",
            remedy="force",
        )


def _check_reload(before: Snapshot, after: Snapshot) -> None:
    """Model-specific classes rebuild things on load, each in its own way and by version."""
    if after.is_generic or not _is_at_risk(before.state, after.state):
        return
    lost = _lost_on_reload(after)
    if lost:  # Some tokenizers do not survive unedited, which is not this edit's doing.
        already = {change[:2] for change in _lost_on_reload(before)}
        # A sample that holds a new token has no counterpart before, so it cannot be blamed.
        had_probes = any(area == "probes" for area, _ in already)
        lost = [c for c in lost if c[:2] not in already and not (had_probes and c.area == "probes")]
    if lost:
        kept = " Only the generic class can keep it." if after.state.pipeline else ""
        raise EditError(
            f"{after.class_name} would discard this edit when it is loaded again "
            f"({Diff(lost).sentences(most=1)[0]}).{kept}",
            remedy="force",
            then=", then save with generic_class=True" if after.state.pipeline else "",
        )


def _is_at_risk(old: State, new: State) -> bool:
    """A trial costs a save and a load, so edits that every class keeps go without one."""
    if (old.pipeline, old.layout, old.options) != (new.pipeline, new.layout, new.options):
        return True
    for role in old.roles.keys() | new.roles.keys():
        if old.roles.get(role) != new.roles.get(role):
            if role in STANDARD_ROLES and (role != "pad_token" or role not in new.roles):
                return True
            if role not in STANDARD_ROLES and role in old.roles:
                return True
    return new.added is not old.added and any(
        new.added.get(id_) != token and not is_placeholder(token.text)
        for id_, token in old.added.items()
        if id_ < old.base.span or id_ in old.roles_by_id or not token.normalized
    )


def _lost_on_reload(snapshot: Snapshot) -> list[Change]:
    with tempfile.TemporaryDirectory(prefix="tokview-") as name:
        try:
            with failing_as(SaveError, "it would not load"):
                save_as_the_user_would(snapshot, Path(name))
                reloaded = reloading.reload(Path(name), snapshot)
        except SaveError as error:
            return [Change("pipeline", "loading", "works", str(error))]
        return differences(snapshot, reloaded, decode=False).changes
