"""Gives tokens new names everywhere that the old ones live, keeping their ids."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import jinja2

from tokview.core.errors import EditError, TemplateError
from tokview.core.phrases import quote, quote_all
from tokview.core.plan import Plan
from tokview.core.post_processor import rewrite_affixes
from tokview.core.state import Added, State
from tokview.edits.edit import Edit, Situation, to_token_name
from tokview.edits.validation import (
    add_to_extras,
    check_new_names,
    check_normalized_forms,
    make_promotion_error,
    resolve_text,
    resolve_token,
)
from tokview.templates import sample_chats, sandbox
from tokview.templates.renaming import make_renamer, rename_in_template
from tokview.vocab.slots import is_placeholder
from tokview.vocab.token_info import describe_token


@dataclass(frozen=True)
class Rename(Edit):
    token: str | int
    new: str
    promote: bool = False

    def plan(self, now: Situation) -> Plan:
        state = now.state
        id_ = resolve_token(state, self.token)
        old = resolve_text(state, id_)
        check_new_names(state, [self.new])
        if self.new == old:
            return Plan(state, ids=[id_])
        holder = state.id_of(self.new)
        if holder is not None:
            raise EditError(
                f"{quote(self.new)} already exists, with id {holder}. Two ids cannot share a name."
            )
        # This comes first, so that promoting is not suggested for a token that it refuses anyway.
        renamed = plan_renames(state, {id_: self.new})
        if id_ not in state.added and not (self.promote or is_placeholder(old)):
            raise make_promotion_error({old: id_})
        check_normalized_forms(state, renamed.state, promote=self.promote)
        new = rename_in_templates(state, renamed.state, renamed.renames, self.force)
        if is_placeholder(old) and not is_placeholder(self.new) and new.is_special(id_):
            new = replace(new, extras=add_to_extras(new, [self.new]))  # As a claimed slot is.
        description = f"Rename {quote(old)} to {quote(self.new)} (id {id_})"
        return Plan(new, description, [id_], renamed.renames)

    def named(self, state: State) -> Edit:
        return replace(self, token=to_token_name(state, self.token))

    def to_code(self) -> str:
        return self._call("rename", self.token, self.new, promote=self.promote)


def plan_renames(state: State, names: Mapping[int, str]) -> Plan:
    """Plans new names everywhere but in the templates. An ordinary token becomes special."""
    renames = {state.token(id_) or "": new for id_, new in names.items()}
    for id_ in names.keys() - state.added.keys():
        token = describe_token(state, id_)
        if token.kind == "byte" or (state.base.kind == "BPE" and len(token.token) == 1):
            raise EditError(
                f"{quote(token.token)} is one of the bytes or letters that BPE merges start from. "
                "Without it, some text could not be encoded."
            )
    in_base = {id_: new for id_, new in names.items() if state.base.token(id_) is not None}
    added = {id_: state.added.get(id_, Added(""))._replace(text=new) for id_, new in names.items()}
    new = replace(
        state,
        base=state.base.renamed(in_base) if in_base else state.base,
        added=dict(sorted({**state.added, **added}.items())),
        roles={role: renames.get(text, text) for role, text in state.roles.items()},
        extras=tuple(renames.get(text, text) for text in state.extras),
    )
    promoted = [name for id_, name in names.items() if id_ not in state.added]
    new = replace(new, extras=add_to_extras(new, promoted))
    if state.pipeline and state.affixes.ids & names.keys():
        stage = rewrite_affixes(state.pipeline.post_processor, state.affixes, new.token)
        new = replace(new, pipeline=replace(state.pipeline, post_processor=stage))
    if state.padding and state.padding["pad_id"] in names:
        new = replace(new, padding={**state.padding, "pad_token": names[state.padding["pad_id"]]})
    return Plan(new, renames=renames)


def rename_in_templates(old: State, new: State, renames: Mapping[str, str], force: bool) -> State:
    """Gives `new` with the renames made in its templates.

    Unless forced, it refuses a template that would not follow them.
    """
    templates = {}
    for name, template in old.templates.items():
        try:
            templates[name] = rename_in_template(template, renames, old.added_ids)
        except jinja2.TemplateSyntaxError as error:
            if not force and any(text in template for text in renames):
                raise EditError(
                    f"The chat template {quote(name)} uses {quote_all(renames)} but does not parse "
                    f"(line {error.lineno}: {error.message}). Unless you mend it first, it keeps "
                    "the old name.",
                    remedy="force",
                ) from None
            templates[name] = template
    new = replace(new, templates=templates)
    if not force:
        for name in templates:
            _check_chats_keep_their_ids(name, old, new, renames)
    return new


def _check_chats_keep_their_ids(
    name: str, old: State, new: State, renames: Mapping[str, str]
) -> None:
    """Refuses a template that builds the name from parts, as in '<|' + role + '|>'."""
    rename = make_renamer(renames, old.added_ids)
    for before, after in zip(_render_samples(old, name), _render_samples(new, name), strict=True):
        if isinstance(before, TemplateError) or rename(before) == after:
            continue
        if isinstance(after, str) and not any(text in before for text in renames):
            continue  # Only a clock in the template moved on.
        raise EditError(
            f"The chat template {quote(name)} would not follow the rename: it builds "
            f"{quote_all(renames)} from parts or depends on its spelling, so chats would get other "
            "ids until you change the template yourself.",
            remedy="force",
        )


def _render_samples(state: State, name: str) -> list[str | TemplateError]:
    renders = [
        sample_chats.build_template_variables(state, chat) for chat in sample_chats.SAMPLES.values()
    ]
    return sandbox.render_each(state.templates[name], renders)
