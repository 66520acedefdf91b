"""What an edit will do, worked out before anything is written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tokview.core.phrases import count, joined
from tokview.core.state import State

IdValue = int | list[int] | None


@dataclass(frozen=True)
class ModelPlan:
    #: How many embedding rows the model has afterwards.
    rows: int
    new_rows: range
    #: Each row that starts again, with the rows whose mean it takes. None stands for all rows.
    reset_rows: Mapping[int, Sequence[int] | None]
    #: Such as {("generation_config", "eos_token"): [2, 5]}.
    ids: Mapping[tuple[str, str], IdValue]

    @property
    def is_empty(self) -> bool:
        return not (self.new_rows or self.reset_rows or self.ids)

    def __str__(self) -> str:
        parts = []
        if self.new_rows:
            parts.append(f"grow from {self.new_rows.start:,} to {self.rows:,} rows")
        if self.reset_rows:
            parts.append(f"reset {count(len(self.reset_rows), 'row')}")
        if self.ids:
            parts.append(f"set {joined(dict.fromkeys(f'{role}_id' for _, role in self.ids))}")
        return ", ".join(parts)


@dataclass(frozen=True)
class Plan:
    state: State
    #: The line for the history.
    description: str = ""
    #: The ids of the tokens that the caller named, in the caller's order.
    ids: Sequence[int] = ()
    #: From old name to new name.
    renames: Mapping[str, str] = field(default_factory=dict)
    #: The old names among the renames that were taken for free slots.
    claimed: Sequence[str] = ()
    removed: Sequence[str] = ()
    #: None for an edit that does not concern the model.
    model: ModelPlan | None = None
    notes: Sequence[str] = ()
    #: Worth saying beside a control, and not worth a warning.
    remarks: Sequence[str] = ()

    def then(self, later: "Plan") -> "Plan":
        """Both as one. `later` was planned from this plan's state."""
        return Plan(
            state=later.state,
            renames=chain_renames(self.renames, later.renames),
            claimed=(*self.claimed, *later.claimed),
            removed=(*self.removed, *later.removed),
            model=later.model or self.model,
            notes=(*self.notes, *later.notes),
            remarks=(*self.remarks, *later.remarks),
        )


def chain_renames(earlier: Mapping[str, str], later: Mapping[str, str]) -> dict[str, str]:
    """From each token's first name to its last."""
    between = set(earlier.values())
    chained = {old: new for old, new in later.items() if old not in between}
    chained |= {old: later.get(new, new) for old, new in earlier.items()}
    return {old: new for old, new in chained.items() if old != new}


def reversed_renames(renames: Mapping[str, str]) -> dict[str, str]:
    return {new: old for old, new in renames.items()}
