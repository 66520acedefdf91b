"""What an edit will do, worked out before anything is written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tokview.core.row_map import RowMap
from tokview.core.state import State

#: A config or a module, and a name in it, such as ("generation_config", "eos_token_id").
Key = tuple[str, str]


@dataclass(frozen=True)
class ModelPlan:
    """What an edit will do to the model."""

    #: New values for its configs.
    ids: Mapping[Key, Any]
    #: None if no row and no size changes.
    row_map: RowMap | None = None
    #: Rows that stay as they are, and from now on count as those of the tokens at their ids.
    handed_on: Sequence[int] = ()
    #: What it does, for the line in the history.
    description: str = ""

    @property
    def set_rows(self) -> list[int]:
        """The ids of the rows whose values it names."""
        return self.row_map.ids if self.row_map else []

    @property
    def is_empty(self) -> bool:
        return not (self.row_map or self.ids or self.handed_on)


@dataclass(frozen=True)
class Plan:
    """The state that an edit leads to, and all else that it means."""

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
    #: Only the generic class loads the result as it is.
    needs_generic_class: bool = False
    #: It sets a stage. If the class cannot keep that, the generic class takes its place in a save.
    changes_stages: bool = False
    #: The next save leaves out the truncation and padding of the file that it came from.
    clears_leftovers: bool = False
    #: The flags that the caller gave to new tokens, named as by `find_changed_settings`.
    chosen_flags: frozenset[str] = frozenset()
    #: The `DonorRows` that another fine-tune has trained for the new tokens.
    donor: Any = None

    def then(self, later: "Plan") -> "Plan":
        """Joins this plan with a later one, which was planned from this plan's state."""
        return Plan(
            state=later.state,
            renames=chain_renames(self.renames, later.renames),
            claimed=(*self.claimed, *later.claimed),
            removed=(*self.removed, *later.removed),
            model=later.model or self.model,
            notes=(*self.notes, *later.notes),
            remarks=(*self.remarks, *later.remarks),
            needs_generic_class=self.needs_generic_class or later.needs_generic_class,
            changes_stages=self.changes_stages or later.changes_stages,
            clears_leftovers=self.clears_leftovers or later.clears_leftovers,
        )


def chain_renames(earlier: Mapping[str, str], later: Mapping[str, str]) -> dict[str, str]:
    """Joins two rounds of renames into one map, from each token's first name to its last."""
    between = set(earlier.values())
    chained = {old: new for old, new in later.items() if old not in between}
    chained |= {old: later.get(new, new) for old, new in earlier.items()}
    return {old: new for old, new in chained.items() if old != new}


def reverse_renames(renames: Mapping[str, str]) -> dict[str, str]:
    """Gives the renames that take these back."""
    return {new: old for old, new in renames.items()}
