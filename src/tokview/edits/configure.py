"""Changes settings and chat templates."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from tokview.backends.compat.attributes import as_max_length
from tokview.core.errors import EditError, InputError, Remedy
from tokview.core.limits import check_count, check_text
from tokview.core.phrases import join_phrases, quote, suggest_closest
from tokview.core.plan import Plan
from tokview.core.state import SETTINGS, State
from tokview.diffing.file_mismatch import find_file_mismatch
from tokview.edits.edit import Edit, Situation
from tokview.edits.set_role import SIDES, set_affixes
from tokview.edits.validation import check_bool, check_normalized_forms
from tokview.encoding import stage_settings
from tokview.formats.hf.file_state import SPLITTING, OriginJson
from tokview.templates import sandbox
from tokview.templates.sample_chats import to_unix_newlines

_NAMES = (*SETTINGS, "add_bos", "add_eos", "chat_template", *stage_settings.SETTINGS)
_FILE_GIVES_WAY = (
    "Its class has loaded other stages than tokenizer.json holds, and a save now writes the loaded "
    "ones. To build on those of the file, undo this and restore the file's pipeline first."
)


@dataclass(frozen=True)
class Configure(Edit):
    settings: Mapping[str, Any]

    def plan(self, now: Situation) -> Plan:
        state = now.state
        phrases = []
        for name, value in self.settings.items():
            if name == "chat_template":
                state = replace(state, templates=_read_templates(value))
                phrases.append("the chat template" if state.templates else "no chat template")
                continue
            if name in ("add_bos", "add_eos"):
                state = _with_affix(state, name, value)
            elif name in stage_settings.SETTINGS:
                state = _with_stage_setting(state, name, value)
            else:
                state = _with_setting(state, name, value)
            phrases.append(f"{name}={quote(value)}")
        plan = Plan(state, f"Set {join_phrases(phrases, most=8)}")
        if state.splitting_stages == now.state.splitting_stages:
            return plan
        try:
            check_normalized_forms(now.state, state, promote=self.force)
        except EditError as error:
            remedy: Remedy | None = "force" if error.remedy else None
            raise EditError(f"That changes an added token. {error.reason}", remedy=remedy) from None
        return self._add_effect(now, plan)

    def _add_effect(self, now: Situation, plan: Plan) -> Plan:
        """Says what the new stages do to sample text, and what else they mean."""
        known = stage_settings.SETTINGS
        text = " ".join(known[name].sample for name in self.settings if name in known)
        effect = stage_settings.find_effect(now.snapshot, now.state, plan.state, text)
        notes = [effect.warning] if effect.warning else []
        file = OriginJson.of(now.snapshot)
        mismatch = find_file_mismatch(now.snapshot)
        if mismatch and mismatch.text and file and file.is_as_loaded(now.state, SPLITTING):
            notes.append(_FILE_GIVES_WAY)
        remarks = [f"{replace(effect, warning='')!r}."]
        if now.model:
            remarks.append("The model was trained with the earlier stages.")
        return replace(plan, notes=notes, remarks=remarks, changes_stages=True)

    def to_code(self) -> str:
        return self._call("configure", **self.settings)


def _with_stage_setting(state: State, name: str, value: Any) -> State:
    try:
        return stage_settings.with_stage_setting(state, name, value)
    except EditError as error:
        raise EditError(f"{name} cannot be set on this tokenizer. {error}") from None


def _with_setting(state: State, name: str, value: Any) -> State:
    if name.endswith("_token") and not name.startswith("add_"):
        raise InputError(f"{quote(name)} is not a setting but a role. Use set_role().")
    if name not in SETTINGS:
        raise InputError(
            f"{quote(name)} is not a setting.{suggest_closest(name, _NAMES)} "
            f"The settings are {', '.join(_NAMES)}."
        )
    if name.endswith("_side"):
        if value not in ("left", "right"):
            raise InputError(f"{name} must be 'left' or 'right', not {quote(value)}.")
        if name == "padding_side" and state.padding:
            state = replace(state, padding={**state.padding, "direction": value})
        if name == "truncation_side" and state.truncation:
            state = replace(state, truncation={**state.truncation, "direction": value})
    elif name != "model_max_length":
        check_bool(name, value)
    elif value is not None:
        value = as_max_length(check_count(name, value))
    return replace(state, settings={**state.settings, name: value}, unsaved=state.unsaved - {name})


def find_affix_obstacle(state: State, name: str) -> str | None:
    """Says why `add_bos` or `add_eos` cannot be turned on or off, if it cannot."""
    role = f"{name.removeprefix('add_')}_token"
    if state.pipeline is None and f"{name}_token" not in state.options:
        return "This pure-Python tokenizer decides in its own code which special tokens it adds."
    if state.role_id(role) is None:
        return f"{name} needs the {role}. Set that role first."
    return None


def _with_affix(state: State, name: str, wanted: Any) -> State:
    check_bool(name, wanted)
    present = state.adds_bos if name == "add_bos" else state.adds_eos
    if wanted == present:
        return state
    if reason := find_affix_obstacle(state, name):
        raise EditError(reason)
    if state.pipeline is None:
        return replace(state, options={**state.options, f"{name}_token": wanted})
    role = f"{name.removeprefix('add_')}_token"
    id_ = state.role_id(role)
    assert id_ is not None
    if wanted:
        return set_affixes(state, state.affixes.adding(SIDES[role], id_))
    return set_affixes(state, state.affixes.replacing(SIDES[role], id_, None))


def _read_templates(value: Any) -> dict[str, str]:
    """Reads `chat_template` as templates by name, and refuses any that does not compile."""
    if not isinstance(value, str | Mapping | None):
        raise InputError(
            f"chat_template must be a str, a dict of them by name, or None; got {quote(value)}."
        )
    if not value:
        return {}
    named = value if isinstance(value, Mapping) else {"default": value}
    for name, template in named.items():
        if not (isinstance(name, str) and re.fullmatch(r"\w[\w.-]{0,99}", name)):
            raise InputError(
                f"{quote(name)} cannot name a template, because it becomes a file name. "
                "Use letters, digits, '_', '-' and '.'."
            )
        check_text("The chat template", template)
        sandbox.check_compiles(template)
    return {name: to_unix_newlines(template) for name, template in named.items()}
