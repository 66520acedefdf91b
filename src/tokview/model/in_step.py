"""The one test of whether a model is in step with its tokenizer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from tokview.core.phrases import count, quote
from tokview.core.plan import Key
from tokview.core.state import State
from tokview.model.config_ids import describe_update, find_contradictions, find_settable_ids
from tokview.model.facts import ModelFacts


class TrainedRow(NamedTuple):
    """Where a token's trained row is."""

    id: int
    #: If a sync has written over it: the `ModelTarget` that undoes that sync, and so has kept it.
    kept_by: Any = None


@dataclass(frozen=True)
class RowStatus:
    """Whether each embedding row belongs to the token that now has its id."""

    #: Ids that the model knows as other tokens, with those. They may have been renamed on purpose.
    renamed: Mapping[int, str] = field(default_factory=dict)
    #: Too many ids differ for that, so this is not the model's tokenizer. All are in `renamed`.
    is_foreign: bool = False
    #: Ids whose row was trained for a token that has been removed or has moved, with that token.
    inherited: Mapping[int, str] = field(default_factory=dict)
    #: Ids of tokens whose trained row is somewhere else.
    moved: Mapping[int, TrainedRow] = field(default_factory=dict)
    #: Ids of tokens on rows that nothing has trained or started.
    blank: Sequence[int] = ()
    #: For tokens that wait for a row, the one that another fine-tune has trained, by tensor.
    donated: Mapping[int, Mapping[str, Any]] = field(default_factory=dict)

    @property
    def misplaced(self) -> list[int]:
        """The ids that are on another token's row, or away from their own."""
        return sorted({*self.inherited, *self.moved})

    @property
    def is_in_step(self) -> bool:
        return not (self.is_foreign or self.misplaced or self.blank)

    def fault(self, state: State) -> str | None:
        """Says which rows are under the wrong token, if any are."""
        if self.is_foreign:
            return (
                f"The model was trained with another tokenizer: {count(len(self.renamed), 'id')} "
                f"mean other tokens to it. {describe_other_name(state, self.renamed)}"
            )
        if self.inherited:
            return (
                "The model has a row under the wrong token. "
                f"{describe_other_name(state, self.inherited)}"
            )
        if self.moved:
            id_, trained = next(iter(self.moved.items()))
            return (
                f"{quote(state.token(id_))} is id {id_} here, and the model's trained row for it "
                f"is {trained.id}."
            )
        return None


@dataclass(frozen=True)
class ModelGaps:
    """All that keeps a model from fitting a tokenizer. The header, saves and copies ask this."""

    facts: ModelFacts
    state: State
    #: Left out, the rows count as right, as for a folder that is not attached.
    row_status: RowStatus = field(default_factory=RowStatus)

    @cached_property
    def rowless(self) -> list[int]:
        """The tokens that have no row."""
        return self.facts.ids_without_row(self.state)

    @property
    def lacks_rows(self) -> bool:
        return bool(self.rowless or self.facts.shape_faults)

    @cached_property
    def wrong_ids(self) -> dict[Key, Any]:
        """The values in its configs that contradict the tokenizer, with the right ones."""
        return find_contradictions(self.facts, self.state)

    @cached_property
    def has_ids_to_set(self) -> bool:
        """Whether some of those can be set without a new row."""
        return not self.wrong_ids.keys().isdisjoint(find_settable_ids(self.facts, self.state))

    @property
    def is_in_step(self) -> bool:
        return not (self.lacks_rows or self.has_ids_to_set) and self.row_status.is_in_step

    @property
    def token_fault(self) -> str | None:
        """A sentence on a token that has another's row or none, if there is such a token."""
        if fault := self.row_status.fault(self.state):
            return fault
        if self.rowless:
            return (
                f"The model has no row for {count(len(self.rowless), 'token')}, such as "
                f"{quote(self.state.token(self.rowless[0]))}."
            )
        return None

    @property
    def refusal(self) -> str | None:
        """The `token_fault` with its remedy, for a call that needs every token's own row."""
        if self.token_fault is None:
            return None
        remedy = "Transplant it to this one" if self.row_status.is_foreign else "Sync it"
        return f"{self.token_fault} {remedy} first."

    def describe(self) -> str:
        """Lists the gaps in a few words each. It is empty if there are none."""
        state = self.state
        status = self.row_status
        gaps = []
        if status.is_foreign or status.misplaced:
            gaps.append("it knows some ids as other tokens")
        if status.blank:
            gaps.append(f"the row of {quote(state.token(status.blank[0]))} is blank")
        if self.rowless:
            rows = self.facts.rows
            gaps.append(f"it has {rows:,} embedding rows (vocab_size) for {state.span:,} tokens")
        for key, wanted in self.wrong_ids.items():
            if self.facts.values[key] is not None:
                gaps.append(describe_update(self.facts, key, wanted))
        return "; ".join(gaps)


def describe_other_name(state: State, names: Mapping[int, str]) -> str:
    """Says what the first of these ids is to the tokenizer, and what it is to the model."""
    id_, name = next(iter(names.items()))
    return f"Id {id_} is {quote(state.token(id_))} here, and {quote(name)} to the model."
