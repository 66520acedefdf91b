"""Changes how added tokens are matched and decoded."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from tokview.core.errors import EditError
from tokview.core.phrases import join_phrases, quote, quote_all
from tokview.core.plan import Plan
from tokview.core.state import State
from tokview.edits.edit import Edit, Situation, to_token_name
from tokview.edits.token_lists import to_range_or_list
from tokview.edits.validation import (
    add_to_extras,
    check_flags,
    check_normalized_forms,
    resolve_token,
)


@dataclass(frozen=True)
class SetFlags(Edit):
    tokens: tuple[str | int, ...]
    flags: Mapping[str, bool]
    promote: bool = False

    def plan(self, now: Situation) -> Plan:
        state = now.state
        check_flags(self.flags)
        special = self.flags.get("special")
        added = dict(state.added)
        turned = []  # Those that join or leave the listed special tokens.
        ids = [resolve_token(state, token) for token in self.tokens]
        for id_ in ids:
            if id_ not in added:
                raise EditError(
                    f"{quote(state.token(id_))} is an ordinary token, and only added tokens have "
                    "flags. Add it first, which promotes it."
                )
            roles = state.roles_by_id.get(id_)
            if special is False and roles:
                raise EditError(
                    f"{quote(added[id_].text)} is the {join_phrases(roles)}, "
                    "and loading makes every "
                    "role's token special again. Clear or move the role first."
                )
            if special is False or (special and not added[id_].special):
                turned.append(added[id_].text)
            added[id_] = added[id_]._replace(**self.flags)  # type: ignore[arg-type]

        if special:
            extras = add_to_extras(state, turned)
        else:  # Loading would flag a listed token special again.
            unlisted = set(turned)
            extras = tuple(text for text in state.extras if text not in unlisted)
        new = replace(state, added=added, extras=extras)
        check_normalized_forms(state, new, promote=self.promote)
        flags = ", ".join(f"{name}={value}" for name, value in self.flags.items())
        return Plan(new, f"Set {flags} on {quote_all([added[id_].text for id_ in ids])}", ids)

    def named(self, state: State) -> Edit:
        return replace(self, tokens=tuple(to_token_name(state, token) for token in self.tokens))

    def to_code(self) -> str:
        return self._call(
            "set_flags", to_range_or_list(self.tokens), **self.flags, promote=self.promote
        )
