"""Changes how added tokens are matched and decoded."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import EditError
from tokview.core.phrases import joined, quote, quoted
from tokview.core.state import State
from tokview.edits.base import Edit
from tokview.edits.token_lists import compact
from tokview.edits.validation import check_flags, check_normalized_forms, listed, resolve, text_of


@dataclass(frozen=True)
class SetFlags(Edit):
    tokens: tuple[str | int, ...]
    flags: Mapping[str, bool]
    promote: bool = False

    def apply(self, state: State, snapshot: Snapshot) -> State:
        check_flags(self.flags)
        special, added, turned = self.flags.get("special"), dict(state.added), []
        for id_ in [resolve(state, token) for token in self.tokens]:
            if id_ not in added:
                raise EditError(
                    f"{quote(state.token(id_))} is an ordinary token, and only added tokens have "
                    "flags. add(token, promote=True, ...) makes it one."
                )
            if special is False and (roles := state.roles_by_id.get(id_)):
                raise EditError(
                    f"{quote(added[id_].text)} is the {joined(roles)}, and loading makes every "
                    "role's token special again. Clear or move the role first."
                )
            if special is False or (special and not added[id_].special):
                turned.append(added[id_].text)
            added[id_] = added[id_]._replace(**self.flags)  # type: ignore[arg-type]
        # Loading would flag a listed token special again.
        unlisted = set(turned)
        kept = tuple(text for text in state.extras if text not in unlisted)
        new = replace(state, added=added, extras=listed(state, turned) if special else kept)
        check_normalized_forms(state, new, promote=self.promote)
        return new

    def describe(self, before: State, after: State) -> str:
        flags = ", ".join(f"{name}={on}" for name, on in self.flags.items())
        return f"Set {flags} on {quoted([text_of(before, token) for token in self.tokens])}"

    def to_code(self) -> str:
        return self._call(
            "set_flags", compact(self.tokens), **self.flags, promote=bool(self.promote)
        )
