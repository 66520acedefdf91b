"""A processor keeps its own copies of token names and of the chat template.

An edit changes those too, is refused, or warns of what the user has to update.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from tokview.backends.compat.attributes import named_templates, stored_templates
from tokview.core.errors import EditError
from tokview.core.phrases import joined, quote
from tokview.core.state import State, renames_between
from tokview.edits.base import Edit
from tokview.edits.claim import Claim
from tokview.edits.rename import with_renamed_templates
from tokview.saving.reload_trial import check_not_spelled_out
from tokview.templates.renaming import renamer

_TEMPLATE = "chat_template"


@dataclass(frozen=True)
class ProcessorChange:
    """The attributes that change, by name."""

    before: Mapping[str, Any]
    after: Mapping[str, Any]

    def apply(self, processor: Any) -> None:
        _own(processor).update(self.after)


def _own(processor: Any) -> dict[str, Any]:
    return getattr(processor, "__dict__", {})


def templates_of(processor: Any) -> dict[str, str]:
    return named_templates(_own(processor).get(_TEMPLATE))


def _token_attributes(processor: Any) -> dict[str, str]:
    """Such as image_token and full_image_sequence. Other strings are options."""
    texts = {name: getattr(value, "content", value) for name, value in _own(processor).items()}
    return {
        name: text
        for name, text in texts.items()
        if isinstance(text, str) and ("token" in name or "sequence" in name)
        if not name.endswith("_class")
    }


def _users_of(processor: Any, text: str) -> list[str]:
    users = [name for name, value in _token_attributes(processor).items() if text in value]
    return users + [_TEMPLATE] * any(text in source for source in templates_of(processor).values())


def follow_edit(processor: Any, edit: Edit, old: State, new: State) -> ProcessorChange | None:
    if processor is None:
        return None
    renames = renames_between(old, new)
    if any(isinstance(part, Claim) for part in edit.parts()):
        for slot in renames:
            if users := _users_of(processor, slot):
                raise EditError(
                    f"The next free slot, {quote(slot)}, is in the processor's {joined(users)}. "
                    "Rename it or give it a role first, so that it no longer counts as free."
                )
    if not edit.force:
        check_not_spelled_out(type(processor), renames, on_load=True)
        for id_ in old.added.keys() - new.added.keys():
            if users := _users_of(processor, text := old.added[id_].text):
                raise EditError(
                    f"{quote(text)} is in the processor's {joined(users)}, and would then split "
                    "into pieces.",
                    remedy="force",
                )
    after = _followed(processor, old, new, edit.force)
    return (
        ProcessorChange({name: _own(processor)[name] for name in after}, after) if after else None
    )


def follow_travel(
    processor: Any, change: ProcessorChange | None, old: State, new: State, *, undo: bool
) -> None:
    """Exact where an attribute is as the step left it. One that was set since follows the names."""
    own, values = _own(processor), _followed(processor, old, new, force=True)
    if change:
        expected, wanted = (change.after, change.before) if undo else (change.before, change.after)
        values |= {name: wanted[name] for name in wanted if own.get(name) is expected[name]}
    own.update(values)


def _followed(processor: Any, old: State, new: State, force: bool) -> dict[str, Any]:
    after: dict[str, Any] = {}
    templates = wanted = templates_of(processor)
    if renames := renames_between(old, new):
        rename = renamer(renames, old.added_ids)
        attributes = _token_attributes(processor).items()
        after |= {name: rename(text) for name, text in attributes if rename(text) != text}
    if templates and templates == old.templates:
        wanted = dict(new.templates)  # Loaded from one file, so an edit of one is meant for both.
    elif templates and renames:
        with_ours = replace(old, templates=templates)
        wanted = dict(with_renamed_templates(with_ours, new, renames, force).templates)
    if wanted != templates:
        after[_TEMPLATE] = stored_templates(wanted)
    return after


def left_behind(processor: Any, old: State, new: State) -> str | None:
    """A warning about roles that the processor read when it was built, and that have moved."""
    held = _token_attributes(processor)
    moved = [
        role
        for role in {**old.roles, **new.roles}
        if role in held and held[role] != new.roles.get(role)
        if old.role_id(role) != new.role_id(role)
    ]
    if not moved:
        return None
    return (
        f"The processor keeps its own {joined(moved)}. Update that, its chat template and the "
        "ids in the model's config yourself, or rename the old token instead."
    )
