"""A processor keeps its own copies of token names and of the chat template.

An edit changes those too, is refused, or warns of what the user has to update.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from tokview.backends.compat.attributes import as_stored_templates
from tokview.core.errors import EditError
from tokview.core.phrases import join_phrases, quote
from tokview.core.plan import Plan
from tokview.core.state import State
from tokview.core.writes import Write, prepare_entries
from tokview.edits.rename import rename_in_templates
from tokview.formats.hf.processor_files import read_processor_templates, read_token_attributes
from tokview.guards.reload import check_not_spelled_out
from tokview.templates.renaming import make_renamer

_TEMPLATE = "chat_template"


@dataclass(frozen=True)
class ProcessorChange:
    """The attributes that change, by name."""

    before: Mapping[str, Any]
    after: Mapping[str, Any]

    def write(self, processor: Any) -> Write:
        """Gives the write that sets them."""
        return prepare_entries(_get_attributes(processor), self.after)


def _get_attributes(processor: Any) -> dict[str, Any]:
    return getattr(processor, "__dict__", {})


def _find_users(processor: Any, text: str) -> list[str]:
    """Finds the processor's attributes that hold this text."""
    users = [name for name, value in read_token_attributes(processor).items() if text in value]
    if any(text in template for template in read_processor_templates(processor).values()):
        users.append(_TEMPLATE)
    return users


def follow_edit(processor: Any, old: State, plan: Plan, *, force: bool) -> ProcessorChange | None:
    """Gives what an edit changes in the processor, or refuses an edit that would break it."""
    if processor is None:
        return None
    for slot in plan.claimed:
        if users := _find_users(processor, slot):
            raise EditError(
                f"The next free slot, {quote(slot)}, is in the processor's {join_phrases(users)}. "
                "Rename it or give it a role first, so that it no longer counts as free."
            )
    if not force:
        check_not_spelled_out(type(processor), plan.renames, on_load=True)
        for text in plan.removed:
            if users := _find_users(processor, text):
                raise EditError(
                    f"{quote(text)} is in the processor's {join_phrases(users)}, "
                    "and would then split into pieces.",
                    remedy="force",
                )
    return _make_change(processor, _follow_plan(processor, old, plan, force))


def follow_return(
    processor: Any, old: State, plan: Plan, last: ProcessorChange | None
) -> ProcessorChange | None:
    """Gives what an undo or a redo changes in the processor.

    An attribute that is as `last` left it goes back exactly. One that was set since only follows
    the renames.
    """
    values = _follow_plan(processor, old, plan, force=True)
    if last:
        attributes = _get_attributes(processor)
        for name, value in last.after.items():
            if attributes.get(name) is value:
                values[name] = last.before[name]
    return _make_change(processor, values)


def _make_change(processor: Any, values: Mapping[str, Any]) -> ProcessorChange | None:
    before = {name: _get_attributes(processor)[name] for name in values}
    return ProcessorChange(before, values) if values else None


def _follow_plan(processor: Any, old: State, plan: Plan, force: bool) -> dict[str, Any]:
    """Gives the new value of each attribute that has to follow the plan."""
    values: dict[str, Any] = {}
    if plan.renames:
        rename = make_renamer(plan.renames, old.added_ids)
        for name, text in read_token_attributes(processor).items():
            if rename(text) != text:
                values[name] = rename(text)
    templates = read_processor_templates(processor)
    wanted = templates
    if templates and templates == old.templates:
        # They were loaded from one file, so an edit of one is meant for both.
        wanted = dict(plan.state.templates)
    elif templates and plan.renames:
        with_its_templates = replace(old, templates=templates)
        renamed = rename_in_templates(with_its_templates, plan.state, plan.renames, force)
        wanted = dict(renamed.templates)
    if wanted != templates:
        values[_TEMPLATE] = as_stored_templates(wanted)
    return values


def describe_stale_roles(processor: Any, old: State, new: State) -> str | None:
    """Warns of roles that the processor read when it was built, and that have now moved."""
    held = read_token_attributes(processor)
    moved = []
    for role in {**old.roles, **new.roles}:
        holds_another = role in held and held[role] != new.roles.get(role)
        if holds_another and old.role_id(role) != new.role_id(role):
            moved.append(role)
    if not moved:
        return None
    return (
        f"The processor keeps its own {join_phrases(moved)}. "
        "Update that, its chat template and the "
        "ids in the model's config yourself, or rename the old token instead."
    )
