"""Removes added tokens from the end of the vocabulary."""

from dataclasses import dataclass, replace

from tokview.core.errors import EditError
from tokview.core.phrases import count, join_phrases, quote, quote_all
from tokview.core.plan import Plan
from tokview.core.state import State
from tokview.edits.edit import Edit, Situation, to_token_name
from tokview.edits.token_lists import to_range_or_list
from tokview.edits.validation import resolve_text, resolve_token


@dataclass(frozen=True)
class Remove(Edit):
    tokens: tuple[str | int, ...]

    def plan(self, now: Situation) -> Plan:
        state = now.state
        gone = {resolve_token(state, token): resolve_text(state, token) for token in self.tokens}
        if not gone:
            return Plan(state)
        for id_, text in gone.items():
            if state.base.token(id_) is not None:
                raise EditError(
                    f"{quote(text)} (id {id_}) is part of the model's own vocabulary. Removing it "
                    "would move other ids or leave a gap. Rename it instead."
                )
        first = min(gone)
        later = [
            token.text for id_, token in state.added.items() if id_ > first and id_ not in gone
        ]
        if later:
            raise EditError(
                f"Removing {quote(gone[first])} (id {first}) would move the ids of "
                f"{count(len(later), 'later token')}: {quote_all(later)}. Remove those too, or "
                "rename this one instead."
            )
        for id_, text in gone.items():
            self._check_unused(state, id_, text)
        texts = set(gone.values())
        is_pad_gone = state.padding and state.padding["pad_id"] in gone
        new = replace(
            state,
            added={id_: token for id_, token in state.added.items() if id_ not in gone},
            extras=tuple(text for text in state.extras if text not in texts),
            padding=None if is_pad_gone else state.padding,
        )
        return Plan(
            new, f"Remove {quote_all(gone.values())}", list(gone), removed=list(gone.values())
        )

    def _check_unused(self, state: State, id_: int, text: str) -> None:
        """Refuses a token that a role, the post-processor or a template still uses."""
        if roles := state.roles_by_id.get(id_):
            raise EditError(
                f"{quote(text)} is the {join_phrases(roles)}. Clear or move the role first."
            )
        if id_ in state.affixes.ids:
            raise EditError(f"The post-processor adds {quote(text)} to every text.")
        if not self.force and any(text in template for template in state.templates.values()):
            raise EditError(
                f"The chat template uses {quote(text)}, which would then split into pieces. "
                "It is safer to change the template first.",
                remedy="force",
            )

    def named(self, state: State) -> Edit:
        return replace(self, tokens=tuple(to_token_name(state, token) for token in self.tokens))

    def to_code(self) -> str:
        return self._call("remove", to_range_or_list(self.tokens))
