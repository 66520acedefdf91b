"""Puts new tokens into reserved slots, so that the vocabulary does not grow."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from tokview.core.errors import EditError
from tokview.core.phrases import count, quote, quote_all
from tokview.core.plan import Plan
from tokview.core.state import Added, State
from tokview.edits.add import remark_already_there
from tokview.edits.edit import Edit, Situation
from tokview.edits.rename import plan_renames
from tokview.edits.token_lists import to_range_or_list
from tokview.edits.validation import add_to_extras, check_new_names
from tokview.vocab.slots import find_free_slots


@dataclass(frozen=True)
class Claim(Edit):
    tokens: tuple[str, ...]

    def plan(self, now: Situation) -> Plan:
        state = now.state
        check_new_names(state, self.tokens)
        fresh = [text for text in dict.fromkeys(self.tokens) if text not in state.added_ids]
        for text in fresh:
            id_ = state.id_of(text)
            if id_ is not None:
                raise EditError(f"{quote(text)} already exists, as the ordinary token {id_}.")
        names = assign_slots(state, fresh, map(state.id_of, self.tokens))
        renamed = plan_renames(state, names)
        # A slot's own flags, such as Phi-3's rstrip, were chosen for another token.
        added = {**renamed.state.added, **{id_: Added(text) for id_, text in names.items()}}
        new = replace(renamed.state, added=added, extras=add_to_extras(renamed.state, fresh))
        present = [text for text in self.tokens if text in state.added_ids]
        return Plan(
            new,
            f"Claim {count(len(fresh), 'free slot')} for {quote_all(fresh)}",
            ids=[new.added_ids[text] for text in self.tokens],
            renames=renamed.renames,
            claimed=list(renamed.renames),
            remarks=remark_already_there(state.added_ids, present),
        )

    def to_code(self) -> str:
        return self._call("claim", to_range_or_list(self.tokens))


def assign_slots(
    state: State, texts: Sequence[str], spared: Iterable[int | None]
) -> dict[int, str]:
    """Gives each text the lowest free slot that is not `spared`. Refuses if there are too few."""
    taken = set(spared)
    slots = [id_ for id_ in find_free_slots(state) if id_ not in taken]
    if len(slots) < len(texts):
        raise EditError(
            f"This tokenizer has {count(len(slots), 'free slot')}, and the tokens need "
            f"{len(texts):,}. Append them instead of claiming slots."
        )
    return dict(zip(slots, texts, strict=False))
