"""Whether an edit is kept by the user's own `save_pretrained` and a load, found by trying it."""

import tempfile
from collections.abc import Iterable, Mapping
from itertools import filterfalse
from pathlib import Path

from tokview.backends.compat.classes import spelled_out
from tokview.backends.miniature import miniatures, thinned
from tokview.backends.snapshot import Snapshot
from tokview.core.choices import Area
from tokview.core.errors import EditError, TokviewError
from tokview.core.phrases import quote, quoted
from tokview.diffing.change import Change
from tokview.diffing.diff import Diff
from tokview.diffing.differences import differences
from tokview.diffing.probes import TEXTS
from tokview.formats.hf import reloading
from tokview.formats.hf.export import save_as_the_user_would
from tokview.saving.attempt import would_save
from tokview.vocab.slots import is_placeholder

_LOADING: tuple[Area, str] = ("pipeline", "loading")


def check_kept_on_reload(before: Snapshot, after: Snapshot, renames: Mapping[str, str]) -> None:
    if after.is_generic:
        return
    _check_a_call(before, after)
    _check_reload(before, after)
    # The trial has shown what the class does on load, but not what its methods do later.
    names = list(filterfalse(is_placeholder, renames))
    assert after.tokenizer_class is not None
    check_not_spelled_out(after.tokenizer_class, names, on_load=False)
    _check_not_held(after, set(names) & before.state.added_ids.keys())


def _check_a_call(before: Snapshot, after: Snapshot) -> None:
    """Translation classes choose the tokens around the text anew in each call."""
    was, now = before.state.layout, after.state.layout
    used_was, used_now = (reloading.after_a_call(side).state.layout for side in (before, after))
    if (was == now) != (used_was == used_now):
        raise EditError(
            f"{after.class_name} sets the tokens around the text anew in each call, so it would "
            "not encode as this edit says.",
            remedy="force",
        )


def _check_not_held(after: Snapshot, old_names: set[str]) -> None:
    for attribute, value in after.attributes.items():
        if isinstance(value, str) and value in old_names:
            raise EditError(
                f"The tokenizer's {attribute.lstrip('_')} is {quote(value)}, and would not follow "
                "the rename. Set it to another token first.",
                remedy="force",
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
    if _is_kept_in_miniature(before, after):
        return
    before, after = thinned(before, after)
    if not (lost := _lost_by_edit(before, after)):
        return
    if would_save(after, generic=False):
        kept, then = "tokview's own save keeps it.", ", then save with tokview"
    elif would_save(after, generic=True):
        kept, then = "Only the generic class can keep it.", ", then save with generic_class=True"
    else:
        kept, then = "No save can keep it.", ""
    raise EditError(
        f"After save_pretrained, {after.class_name} would discard this edit when it is loaded "
        f"again ({Diff(lost).sentences(most=1)[0]}). {kept}",
        remedy="force",
        then=then,
    )


def _is_kept_in_miniature(before: Snapshot, after: Snapshot) -> bool:
    """A real trial takes seconds. So it is made only if a small one fails, or cannot tell."""
    if not (small := miniatures(before, after, set("".join(TEXTS)))):
        return False
    small_before, small_after = small
    lost = _lost_on_reload(small_after)
    return not lost or (_LOADING not in _kinds(lost) and not _beyond(lost, small_before))


def _lost_by_edit(before: Snapshot, after: Snapshot) -> list[Change]:
    lost = _lost_on_reload(after)
    return _beyond(lost, before) if lost else []


def _beyond(lost: list[Change], before: Snapshot) -> list[Change]:
    """Some tokenizers do not survive unedited, which is not this edit's doing."""
    already = _kinds(_lost_on_reload(before))
    # A sample that holds a new token has no counterpart before, so it cannot be blamed.
    had_probes = any(area == "probes" for area, _ in already)
    fresh = [change for change in lost if (change.area, change.subject) not in already]
    return [change for change in fresh if not (had_probes and change.area == "probes")]


def _kinds(changes: list[Change]) -> set[tuple[str, object]]:
    return {(change.area, change.subject) for change in changes}


def _lost_on_reload(snapshot: Snapshot) -> list[Change]:
    with tempfile.TemporaryDirectory(prefix="tokview-") as name:
        try:
            save_as_the_user_would(snapshot, Path(name))
            reloaded = reloading.reload(Path(name), snapshot)
        except TokviewError as error:
            return [Change(*_LOADING, "works", str(error))]
        return differences(snapshot, reloaded, decode=False).changes
