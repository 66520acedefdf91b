"""Whether each of a model's embedding rows belongs to the token that now has its id."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tokview.core.phrases import count, quote
from tokview.core.plan import RowSource
from tokview.core.state import State


@dataclass(frozen=True)
class RowStatus:
    #: Ids that the model knows as other tokens, with those. They may have been renamed on purpose.
    renamed: Mapping[int, str] = field(default_factory=dict)
    #: Too many ids differ for that, so this is not the model's tokenizer. All are in `renamed`.
    is_foreign: bool = False
    #: Ids whose row was trained for a token that has been removed or has moved, with that token.
    inherited: Mapping[int, str] = field(default_factory=dict)
    #: Ids of tokens whose trained row is somewhere else.
    moved: Mapping[int, RowSource] = field(default_factory=dict)
    #: Ids of tokens on rows that nothing has trained or started.
    blank: Sequence[int] = ()

    @property
    def misplaced(self) -> list[int]:
        return sorted({*self.inherited, *self.moved})

    @property
    def is_in_step(self) -> bool:
        return not (self.is_foreign or self.misplaced or self.blank)

    def fault(self, state: State) -> str | None:
        """Says which rows are under the wrong token, if any are."""
        if self.is_foreign:
            return (
                f"The model was trained with another tokenizer: {count(len(self.renamed), 'id')} "
                f"mean other tokens to it. {other_name(state, self.renamed)}"
            )
        if self.inherited:
            return f"The model has a row under the wrong token. {other_name(state, self.inherited)}"
        if self.moved:
            id_, source = next(iter(self.moved.items()))
            return (
                f"{quote(state.token(id_))} is id {id_} here, and the model's trained row for it "
                f"is {source.id}."
            )
        return None


def other_name(state: State, names: Mapping[int, str]) -> str:
    id_, name = next(iter(names.items()))
    return f"Id {id_} is {quote(state.token(id_))} here, and {quote(name)} to the model."
