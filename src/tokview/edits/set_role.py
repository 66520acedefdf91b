"""Points a role such as `pad_token` at a token."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import EditError
from tokview.core.phrases import quote
from tokview.core.plan import Plan
from tokview.core.post_processor import Affixes, Side, rewrite_affixes
from tokview.core.state import STANDARD_ROLES, Added, State, sort_roles
from tokview.edits.edit import Edit, Situation, to_token_name
from tokview.edits.validation import (
    check_new_names,
    make_promotion_error,
    resolve_text,
    resolve_token,
)

_SUFFIXED = re.compile(r"to?ke?ns?$|_ids?$")
#: The side of a text on which a post-processor puts each role's token.
SIDES: dict[str, Side] = {
    "bos_token": "prefix",
    "cls_token": "prefix",
    "eos_token": "suffix",
    "sep_token": "suffix",
}


@dataclass(frozen=True)
class SetRole(Edit):
    role: str
    token: str | int | None
    promote: bool = False
    #: The token to swap out of the post-processor, when that is not the role's present one.
    replaces: str | int | None = None

    def plan(self, now: Situation) -> Plan:
        state = now.state
        role = self.role
        _check_role_name(role, now.snapshot)
        roles = dict(state.roles)
        added = state.added
        if self.token is None:
            id_ = None
            roles.pop(role, None)
        else:
            id_ = resolve_token(state, self.token, advice=" Add it first.")
            roles[role] = resolve_text(state, id_)
            added = self._with_special(state, id_)

        new = replace(state, added=added, roles=sort_roles(roles), unsaved=state.unsaved - {role})
        if role == "pad_token" and state.padding:
            padding = {**state.padding, "pad_id": id_, "pad_token": roles.get(role)}
            new = replace(new, padding=None if id_ is None else padding)
        new = set_affixes(new, self._choose_affixes(state, new))
        if id_ is None:
            return Plan(new, f"Clear {role}", notes=_note_dropped_affix(role, state, new))
        notes = [*_note_missing_affix(role, now, new), *_note_likely_slip(role, state)]
        return Plan(new, f"Set {role} to {quote(roles[role])}", [id_], notes=notes)

    def _with_special(self, state: State, id_: int) -> Mapping[int, Added]:
        """Gives the added tokens, with this one among them and special."""
        token = state.added.get(id_)
        if token is None:
            text = resolve_text(state, id_)
            if not self.promote:
                raise make_promotion_error({text: id_})
            check_new_names(state, [text])
            return dict(sorted({**state.added, id_: Added(text)}.items()))
        # Loading would make it special anyway. Some pure-Python classes undo that for their own.
        if token.special or (state.pipeline is None and id_ in state.roles_by_id):
            return state.added
        return {**state.added, id_: token._replace(special=True)}

    def _choose_affixes(self, old: State, new: State) -> Affixes:
        """Gives the affixes with the role's new token in the place of its old one."""
        affixes = old.affixes
        old_id: int | None
        if self.replaces is None:
            old_id = old.role_id(self.role)
        elif type(self.replaces) is int and self.replaces in affixes.ids:
            old_id = self.replaces  # The post-processor may add an id that is no token.
        else:
            old_id = resolve_token(old, self.replaces)
        side = SIDES.get(self.role)
        if side is None or old_id is None or old.pipeline is None:
            return affixes

        new_id = new.role_id(self.role)
        # BERT's [SEP] stays when an eos role that only borrowed it is cleared.
        other_roles = new.roles_by_id.get(old_id, ())
        if new_id is None and any(SIDES.get(role) == side for role in other_roles):
            return affixes
        return affixes.replacing(side, old_id, new_id)

    def named(self, state: State) -> Edit:
        token = to_token_name(state, self.token)
        replaces = to_token_name(state, self.replaces)
        return replace(self, token=token, replaces=replaces)

    def to_code(self) -> str:
        options = {} if self.replaces is None else {"replaces": self.replaces}
        return self._call("set_role", self.role, self.token, promote=self.promote, **options)


def _note_dropped_affix(role: str, old: State, new: State) -> list[str]:
    if new.affixes == old.affixes:
        return []
    verb = "start" if SIDES[role] == "prefix" else "end"
    return [f"Texts no longer {verb} with {quote(old.roles.get(role))}."]


def _note_missing_affix(role: str, now: Situation, new: State) -> Iterator[str]:
    """Notes that a role which was cleared and set again is no longer put around texts."""

    def is_added(state: State) -> bool:
        return state.role_id(role) in getattr(state.affixes, SIDES[role])

    was_cleared = role in SIDES and role not in now.state.roles
    if was_cleared and now.start and is_added(now.start) and not is_added(new):
        if role in ("bos_token", "eos_token"):
            advice = f"The setting add_{role.removesuffix('_token')} turns it back on."
        else:
            advice = "Only undoing that brings it back."
        yield (
            f"{quote(new.roles[role])} is not added to texts: clearing the {role} stopped that. "
            f"{advice}"
        )


def _note_likely_slip(role: str, state: State) -> Iterator[str]:
    if role in state.roles or role in STANDARD_ROLES:
        return
    meant = _guess_role(role.lower().removesuffix("_token")) or role.lower()
    if meant != role:
        yield f"{role} is a new role. Code that looks for {meant} will not find it."


def complete_role_name(role: str) -> str:
    """Completes 'pad' to `pad_token`. A name that may be a slip, such as 'padding', stays."""
    if not (isinstance(role, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", role)):
        return role
    stem = role.lower()
    may_be_a_slip = _guess_role(stem) or _SUFFIXED.search(stem)
    if may_be_a_slip and f"{stem}_token" not in STANDARD_ROLES:
        return role
    return f"{stem}_token"


def _guess_role(stem: str) -> str | None:
    """Finds the standard role that a word spells out ('padding') or jumbles ('pda')."""
    for role in STANDARD_ROLES:
        short = role.removesuffix("_token")
        is_spelled_out = stem.isalpha() and stem.startswith(short)
        is_jumbled = sorted(stem) == sorted(short)
        if is_spelled_out or is_jumbled:
            return role
    return None


def _check_role_name(role: Any, snapshot: Snapshot) -> None:
    """Refuses a name that is no role's, or that the tokenizer uses for something else."""
    if not (isinstance(role, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*_token", role)):
        stem = re.sub(r"[^a-z0-9]+", "_", str(role).lower()).strip("_")
        stem = re.sub(r"_?to?ke?ns?(_ids?)?$", "", stem)
        guess = f"{stem if stem[:1].isalpha() else 'audio'}_token"
        raise EditError(
            f"{quote(role)} is not a role: a role is a name such as pad_token, or pad for short. "
            f"Did you mean {quote(_guess_role(stem) or guess)}?"
        )
    if snapshot.is_taken_name(role):
        advice = "Choose another name, such as " + quote(f"my_{role}")
        if role in ("add_bos_token", "add_eos_token"):
            advice = f"The setting is {role.removesuffix('_token')}"
        raise EditError(
            f"{quote(role)} is a method or setting of the tokenizer, not a role. {advice}."
        )


def set_affixes(state: State, affixes: Affixes) -> State:
    """Gives the state with a post-processor that puts these affixes around a text."""
    if affixes == state.affixes:
        return state
    if state.pipeline is None or "post_processor" in state.pipeline.custom:
        raise EditError("This tokenizer adds its special tokens in Python code of its own.")
    stage = rewrite_affixes(state.pipeline.post_processor, affixes, state.token)
    return replace(state, pipeline=replace(state.pipeline, post_processor=stage))
