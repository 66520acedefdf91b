"""Refuses an edit that the user's own `save_pretrained` and a load would lose, by trying them."""

import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from tokview.backends.compat.attributes import write_attributes
from tokview.backends.compat.classes import find_spelled_out, has_own_calls
from tokview.backends.miniature import make_miniatures, thin_out
from tokview.backends.snapshot import Snapshot
from tokview.core.choices import Area
from tokview.core.errors import EditError, TokviewError
from tokview.core.phrases import quote, quote_all
from tokview.core.plan import Plan
from tokview.diffing.change import TEXT_STAGES, Change
from tokview.diffing.diff import Diff
from tokview.diffing.differences import diff_snapshots
from tokview.diffing.probes import PROBE_TEXTS
from tokview.formats.hf import reloading
from tokview.formats.hf.export import save_as_the_user_would
from tokview.saving.attempt import can_save
from tokview.vocab.slots import is_placeholder

#: The area and subject of the change which says that the files did not load at all.
_LOADING: tuple[Area, str] = ("pipeline", "loading")


def check_kept_on_reload(before: Snapshot, after: Snapshot, renames: Mapping[str, str]) -> None:
    """Refuses an edit that the tokenizer's class would undo or ignore, in a call or on a load."""
    if after.is_generic:
        return
    _check_affixes_survive_a_call(before, after)
    _check_reload(before, after)
    # The reload has shown what the class does on load, but not what its methods do later.
    old_names = [name for name in renames if not is_placeholder(name)]
    assert after.tokenizer_class is not None
    check_not_spelled_out(after.tokenizer_class, old_names, on_load=False)
    _check_not_in_attributes(after, set(old_names) & before.state.added_ids.keys())


def choose_class_for_stages(before: Snapshot, plan: Plan, *, is_forced: bool) -> Plan:
    """Tries whether the class keeps a plan's new stages. If not, a save takes the generic class."""
    if before.is_generic:
        return plan
    draft = before.stand_in()
    write_attributes(draft, before.state, plan.state, plan.renames)
    after = replace(before.in_state(plan.state), attributes=vars(draft))
    small = make_miniatures(before, after, set("".join(PROBE_TEXTS)))
    _, trial = small or thin_out(before, after)
    lost = _collect_subjects(_find_lost_on_reload(trial))
    if lost.isdisjoint([_LOADING, *(("pipeline", stage) for stage in TEXT_STAGES)]):
        return plan
    assert before.tokenizer_class is not None
    if has_own_calls(before.tokenizer_class) and not is_forced:
        raise EditError(
            f"{before.class_name} would rebuild its stages on the next load. Only the generic "
            "class keeps them, and it lacks the code with which this class encodes or decodes.",
            remedy="force",
        )
    note = (
        f"{before.class_name} would rebuild its stages on the next load. Save with tokview, which "
        "now writes the generic class, and not with save_pretrained."
    )
    return replace(plan, notes=[*plan.notes, note], needs_generic_class=True)


def check_not_spelled_out(cls: type, names: Iterable[str], *, on_load: bool) -> None:
    """Refuses to change the names of tokens that are written in a class's own code."""
    if fixed := [name for name in names if name in find_spelled_out(cls, on_load=on_load)]:
        raise EditError(
            f"The code of {cls.__name__} spells out {quote_all(fixed)}, "
            "so the parts of it that use that name would give other ids or fail.",
            remedy="force",
        )


def _check_affixes_survive_a_call(before: Snapshot, after: Snapshot) -> None:
    """Refuses an edit whose affixes a call would overwrite, as translation classes do."""
    used_before = reloading.simulate_call(before)
    used_after = reloading.simulate_call(after)
    is_changed_when_idle = before.state.affixes != after.state.affixes
    is_changed_in_use = used_before.state.affixes != used_after.state.affixes
    if is_changed_when_idle != is_changed_in_use:
        raise EditError(
            f"{after.class_name} sets the tokens around the text anew in each call, so it would "
            "not encode as this edit says.",
            remedy="force",
        )


def _check_not_in_attributes(after: Snapshot, old_names: set[str]) -> None:
    """Refuses a rename if an attribute of the tokenizer still holds the old name."""
    for attribute, value in after.attributes.items():
        if isinstance(value, str) and value in old_names:
            raise EditError(
                f"The tokenizer's {attribute.lstrip('_')} is {quote(value)}, and would not follow "
                "the rename. Set it to another token first.",
                remedy="force",
            )


def _check_reload(before: Snapshot, after: Snapshot) -> None:
    """Refuses an edit that a load discards, and says which kind of save would keep it.

    Model-specific classes rebuild things on load, each in its own way and by version.
    """
    if _is_kept_in_miniature(before, after):
        return
    before, after = thin_out(before, after)
    lost = _keep_caused_by_edit(_find_lost_on_reload(after), before)
    if not lost:
        return
    if can_save(after, generic=False):
        remedy_note = "tokview's own save keeps it."
        then = ", then save with tokview"
    elif can_save(after, generic=True):
        remedy_note = "Only the generic class can keep it."
        then = ", then save with generic_class=True"
    else:
        remedy_note = "No save can keep it."
        then = ""
    raise EditError(
        f"After save_pretrained, {after.class_name} would discard this edit when it is loaded "
        f"again ({Diff(lost).sentences(most=1)[0]}). {remedy_note}",
        remedy="force",
        then=then,
    )


def _is_kept_in_miniature(before: Snapshot, after: Snapshot) -> bool:
    """Tells whether a tiny copy of the tokenizer keeps the edit. False if that cannot tell.

    Reloading the real one takes seconds, so that is done only if this fails.
    """
    small = make_miniatures(before, after, set("".join(PROBE_TEXTS)))
    if not small:
        return False
    small_before, small_after = small
    lost = _find_lost_on_reload(small_after)
    if _LOADING in _collect_subjects(lost):
        return False
    return not _keep_caused_by_edit(lost, small_before)


def _keep_caused_by_edit(lost: list[Change], before: Snapshot) -> list[Change]:
    """Leaves out what a reload would lose without the edit too."""
    if not lost:
        return []
    lost_anyway = _collect_subjects(_find_lost_on_reload(before))
    caused = [change for change in lost if (change.area, change.subject) not in lost_anyway]
    if any(area == "probes" for area, _ in lost_anyway):
        # A sample that holds a new token has no counterpart before, so it cannot be blamed.
        return [change for change in caused if change.area != "probes"]
    return caused


def _collect_subjects(changes: list[Change]) -> set[tuple[str, object]]:
    return {(change.area, change.subject) for change in changes}


def _find_lost_on_reload(snapshot: Snapshot) -> list[Change]:
    """Finds what differs after `save_pretrained` and a load."""
    with tempfile.TemporaryDirectory(prefix="tokview-") as name:
        try:
            save_as_the_user_would(snapshot, Path(name))
            reloaded = reloading.reload(Path(name), snapshot)
        except TokviewError as error:
            return [Change(*_LOADING, "works", str(error))]
        return diff_snapshots(snapshot, reloaded, decode=False).changes
