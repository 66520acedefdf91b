"""The history as a Python script."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from tokview.backends.compat.attributes import EXTRAS_ATTRIBUTE, stored_templates
from tokview.compare.differences import differences
from tokview.core.errors import TokviewError
from tokview.edits.base import Edit
from tokview.edits.configure import Configure
from tokview.edits.sync_model import SyncModel
from tokview.session.history import Step


def to_code(steps: Sequence[Step]) -> str:
    edits = [part for step in steps if step.edit for part in step.edit.parts()]
    model = ", model=model" if any(isinstance(edit, SyncModel) for edit in edits) else ""
    body = [line for s in steps for line in ([s.edit.to_code()] if s.edit else _outside(s))]
    imports = ["from tokenizers import AddedToken"] * any(s.startswith("tok.add_") for s in body)
    imports.append("from tokview import Workbench")
    opening = f"bench = Workbench(tok{model})"
    if any(step.processor_change for step in steps):
        opening += "  # tok must be the processor, so that it changes too"
    return "\n".join([*imports, "", opening, *body, ""])


def _outside(step: Step) -> Iterator[str]:
    """Plain transformers calls. What has none stops the script, rather than replay wrongly."""
    old, new = step.before.state, step.after.state
    yield "# Changed outside tokview:"
    changed = [token for id_, token in new.added.items() if old.added.get(id_) != token]
    if changed:
        yield "tok.add_tokens(["
        for token in changed:
            flags = "".join(f", {flag}={on}" for flag, on in token.flags().items())
            yield f"    AddedToken({token.text!r}{flags}),"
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
    changes = differences(step.before, step.after, probes=False)
    rest = [c for c in changes if c.area in ("removed", "renamed", "moved", "pipeline")]
    if old.layout != new.layout and (edit := _same_affixes(step)):
        yield edit.to_code()
        rest = [change for change in rest if change.subject != "post_processor"]
    if rest:
        yield f"raise NotImplementedError({f'Repeat this change here: {rest[0]}'!r})"


def _same_affixes(step: Step) -> Edit | None:
    """The edit that does what assigning `add_bos_token` or `add_eos_token` did, if one does."""
    new = step.after.state
    edit = Configure({"add_bos": new.adds_bos, "add_eos": new.adds_eos}, force=True)
    with suppress(TokviewError):
        with_old_affixes = replace(new, pipeline=step.before.state.pipeline)
        return edit if edit.apply(with_old_affixes, step.after).layout == new.layout else None
    return None
