"""A processor keeps its own copies of token names and of the chat template.

An edit changes those too, is refused, or warns of what the user has to update.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from tokview.backends.compat.attributes import stored_templates
from tokview.core.errors import EditError
from tokview.core.phrases import joined, quote
from tokview.core.plan import Plan
from tokview.core.state import State
from tokview.core.writes import Write, entries
from tokview.edits.rename import with_renamed_templates
from tokview.formats.hf.processor_files import templates_of, token_attributes
from tokview.guards.reload import check_not_spelled_out
from tokview.templates.renaming import renamer

_TEMPLATE = "chat_template"


@dataclass(frozen=True)
class ProcessorChange:
    """The attributes that change, by name."""

    before: Mapping[str, Any]
    after: Mapping[str, Any]

    def write(self, processor: Any) -> Write:
        return entries(_own(processor), self.after)


def _own(processor: Any) -> dict[str, Any]:
    return getattr(processor, "__dict__", {})


def _users_of(processor: Any, text: str) -> list[str]:
    users = [name for name, value in token_attributes(processor).items() if text in value]
    if any(text in template for template in templates_of(processor).values()):
        users.append(_TEMPLATE)
    return users


def follow_edit(processor: Any, old: State, plan: Plan, *, force: bool) -> ProcessorChange | None:
    if processor is None:
        return None
    for slot in plan.claimed:
        if users := _users_of(processor, slot):
            raise EditError(
                f"The next free slot, {quote(slot)}, is in the processor's {joined(users)}. "
                "Rename it or give it a role first, so that it no longer counts as free."
            )
    if not force:
        check_not_spelled_out(type(processor), plan.renames, on_load=True)
        for text in plan.removed:
            if users := _users_of(processor, text):
                raise EditError(
                    f"{quote(text)} is in the processor's {joined(users)}, and would then split "
                    "into pieces.",
                    remedy="force",
                )
    return _change_to(processor, _followed(processor, old, plan, force))


def follow_return(
    processor: Any, old: State, plan: Plan, last: ProcessorChange | None
) -> ProcessorChange | None:
    """Exact where an attribute is as `last` left it. One that was set since follows the names."""
    values = _followed(processor, old, plan, force=True)
    if last:
        untouched = (name for name in last.after if _own(processor).get(name) is last.after[name])
        values |= {name: last.before[name] for name in untouched}
    return _change_to(processor, values)


def _change_to(processor: Any, values: Mapping[str, Any]) -> ProcessorChange | None:
    before = {name: _own(processor)[name] for name in values}
    return ProcessorChange(before, values) if values else None


def _followed(processor: Any, old: State, plan: Plan, force: bool) -> dict[str, Any]:
    new, renames = plan.state, plan.renames
    after: dict[str, Any] = {}
    templates = wanted = templates_of(processor)
    if renames:
        rename = renamer(renames, old.added_ids)
        attributes = token_attributes(processor).items()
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
    held = token_attributes(processor)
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
