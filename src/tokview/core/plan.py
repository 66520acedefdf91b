"""What an edit will do, worked out before anything is written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tokview.core.phrases import count, joined
from tokview.core.state import State

#: A config or a module, and a name in it, such as ("generation_config", "eos_token_id").
Key = tuple[str, str]


class Start(NamedTuple):
    """What a row starts from."""

    #: The rows whose mean it takes. With none, it takes that of all rows.
    pieces: Sequence[int] = ()
    #: For the input embeddings, in place of that mean.
    vector: Sequence[float] = ()
    #: The user asked for just this, so it stays even if another row is the same.
    is_chosen: bool = False
    #: A share for each piece, in place of equal ones. The rest of 1 goes to the mean of all rows.
    shares: Sequence[float] = ()


class RowSource(NamedTuple):
    """Where a token's trained row is."""

    id: int
    #: If a sync has written over it: that step's undo data, which has kept it.
    kept_by: Any = None


@dataclass(frozen=True)
class ModelPlan:
    #: How many embedding rows the model has afterwards.
    rows: int | None
    ids: Mapping[Key, Any]
    new_rows: range = range(0)
    #: For each new row that has a token, and each row that starts again.
    starts: Mapping[int, Start] = field(default_factory=dict)
    #: Whether a config or a tensor has another size than the rest.
    mends_sizes: bool = False
    #: The starts that are a token's own trained row, and not a mean.
    moves: Mapping[int, RowSource] = field(default_factory=dict)
    #: Rows that stay as they are, and from now on count as those of the tokens at their ids.
    handed_on: Sequence[int] = ()

    @property
    def changes_rows(self) -> bool:
        return bool(self.new_rows or self.starts or self.mends_sizes)

    @property
    def is_empty(self) -> bool:
        return not (self.changes_rows or self.ids or self.handed_on)

    def __str__(self) -> str:
        parts = []
        if self.new_rows:
            parts.append(f"grow from {self.new_rows.start:,} to {self.rows:,} rows")
        elif self.mends_sizes:
            parts.append(f"set all sizes to {self.rows:,} rows")
        if self.moves:
            parts.append(f"move {count(len(self.moves), 'trained row')}")
        if resets := sum(id_ not in self.new_rows and id_ not in self.moves for id_ in self.starts):
            parts.append(f"reset {count(resets, 'row')}")
        if self.handed_on:
            parts.append(f"keep {count(len(self.handed_on), 'row')} under other names")
        if self.ids:
            parts.append(f"set {joined(dict.fromkeys(name for _, name in self.ids))}")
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
    #: Only the generic class loads the result as it is.
    needs_generic_class: bool = False
    #: The next save leaves out the truncation and padding of the file that it came from.
    clears_leftovers: bool = False
    #: The flags that the caller gave to new tokens, named as by `changed_settings`.
    chosen_flags: frozenset[str] = frozenset()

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
            needs_generic_class=self.needs_generic_class or later.needs_generic_class,
            clears_leftovers=self.clears_leftovers or later.clears_leftovers,
        )


def chain_renames(earlier: Mapping[str, str], later: Mapping[str, str]) -> dict[str, str]:
    """From each token's first name to its last."""
    between = set(earlier.values())
    chained = {old: new for old, new in later.items() if old not in between}
    chained |= {old: later.get(new, new) for old, new in earlier.items()}
    return {old: new for old, new in chained.items() if old != new}


def reversed_renames(renames: Mapping[str, str]) -> dict[str, str]:
    return {new: old for old, new in renames.items()}
