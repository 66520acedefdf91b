"""Points a role such as `pad_token` at a token."""

import re
from dataclasses import dataclass, replace
from typing import Any

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import EditError
from tokview.core.phrases import did_you_mean, quote
from tokview.core.state import STANDARD_ROLES, Added, State, in_role_order
from tokview.edits.affixes import SIDES, with_affixes
from tokview.edits.base import Edit
from tokview.edits.validation import check_new_names, needs_promotion, resolve, text_of


@dataclass(frozen=True)
class SetRole(Edit):
    role: str
    token: str | int | None
    promote: bool = False
    #: The token to swap out of the post-processor, when that is not the role's present one.
    replaces: str | int | None = None

    def apply(self, state: State, snapshot: Snapshot) -> State:
        check_role_name(self.role, snapshot)
        id_ = None if self.token is None else resolve(state, self.token)
        roles, added = dict(state.roles), state.added
        if id_ is None:
            roles.pop(self.role, None)
        else:
            text = roles[self.role] = text_of(state, id_)
            if id_ not in added:
                if not self.promote:
                    raise needs_promotion({text: id_})
                check_new_names(state, [text])
                added = dict(sorted({**added, id_: Added(text)}.items()))
            elif not added[id_].special and (state.pipeline or id_ not in state.roles_by_id):
                # Loading would do this anyway. Some pure-Python classes undo it for their own.
                added = {**added, id_: added[id_]._replace(special=True)}
        new = replace(
            state, added=added, roles=in_role_order(roles), unsaved=state.unsaved - {self.role}
        )
        if self.role == "pad_token" and state.padding:
            padding = {**state.padding, "pad_id": id_, "pad_token": roles.get(self.role)}
            new = replace(new, padding=None if id_ is None else padding)
        old = state.role_id(self.role) if self.replaces is None else resolve(state, self.replaces)
        # BERT's [SEP] stays when an eos role that only borrowed it is cleared.
        side = SIDES.get(self.role)
        is_shared = any(SIDES.get(role) == side for role in new.roles_by_id.get(old or 0, ()))
        if side and old is not None and state.pipeline and not (id_ is None and is_shared):
            new = with_affixes(new, state.layout.replacing(side, old, id_))
        return new

    def describe(self, before: State, after: State) -> str:
        if self.token is None:
            return f"Clear {self.role}"
        return f"Set {self.role} to {quote(after.roles[self.role])}"

    def to_code(self) -> str:
        options: dict[str, Any] = {"promote": bool(self.promote)}
        options |= {} if self.replaces is None else {"replaces": _plain(self.replaces)}
        return self._call("set_role", self.role, _plain(self.token), **options)


def _plain(token: str | int | None) -> str | int | None:
    return token if token is None or isinstance(token, str) else int(token)


def check_role_name(role: Any, snapshot: Snapshot) -> None:
    if not (isinstance(role, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*_token", role)):
        stem = re.sub(r"[^a-z0-9]+", "_", str(role).lower()).strip("_")
        stem = re.sub(r"_?tokens?(_ids?)?$", "", stem)
        guess = f"{stem if stem[:1].isalpha() else 'audio'}_token"
        hint = did_you_mean(guess, [guess] if len(stem) > 4 else [guess, *STANDARD_ROLES])
        raise EditError(f"{quote(role)} is not a role: a role is a name that ends in _token.{hint}")
    if snapshot.is_taken_name(role):
        way = "Choose another name, such as " + quote(f"my_{role}")
        if role in ("add_bos_token", "add_eos_token"):
            way = f"Use configure({role.removesuffix('_token')}=True)"
        raise EditError(
            f"{quote(role)} is a method or setting of the tokenizer, not a role. {way}."
        )
