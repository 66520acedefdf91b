"""Appends the tokens that another tokenizer has and this one lacks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import TokviewError
from tokview.core.phrases import count, join_phrases, quote
from tokview.core.plan import Plan
from tokview.core.progress import Progress
from tokview.core.state import Added, State
from tokview.edits.add import Add
from tokview.edits.edit import Edit, Situation
from tokview.edits.extend import Extend
from tokview.fitting.append import find_fitting_obstacle
from tokview.fitting.merge import take_ordinary_tokens
from tokview.fitting.readings import index_readings, read_tokens
from tokview.vocab.slots import is_placeholder

_CLASHING = "that would clash with its own tokens"
_NO_MERGES = "that would need its vocabulary to grow"


@dataclass(frozen=True, repr=False)
class MergeVocabulary(Edit):
    """The tokens that were chosen from a source, as the two edits that append them."""

    name: str
    ordinary: Extend
    added: Add
    #: The id in the source of each token that it has, by the stored form here.
    source_ids: dict[str, int]
    #: How many tokens were skipped for each reason, the commonest first.
    skipped: dict[str, int]
    #: The user's own limit.
    n: int | None = None
    #: The `DonorRows` of the source's model.
    donor: Any = None
    notes: tuple[str, ...] = ()

    def plan(self, now: Situation) -> Plan:
        whole = Plan(now.state)
        for edit in self._list_edits():
            whole = whole.then(edit.plan(now._replace(state=whole.state)))
        ids = range(now.state.exact_span(), whole.state.exact_span())
        description = f"Take {count(len(self.source_ids), 'token')} from {quote(self.name)}"
        if steps := len(ids) - len(self.source_ids):
            description += f", and {steps:,} on the way to them"
        counts = [f"{number:,} {reason}" for reason, number in self.skipped.items()]
        reasons = join_phrases(counts, most=len(counts))
        if self.skipped:
            description += f". Skip {reasons}"
        notes = [*whole.notes, *self.notes]
        remarks = []
        if not ids and self.skipped:
            notes.append(f"No token of {quote(self.name)} could be taken: {reasons}.")
        elif not ids:
            remarks.append(f"This has every token of {quote(self.name)} already.")
        return replace(
            whole, description=description, ids=ids, notes=notes, remarks=remarks, donor=self.donor
        )

    def _list_edits(self) -> list[Edit]:
        edits = (self.ordinary, self.added)
        return [edit.forced() if self.force else edit for edit in edits if edit.tokens]

    def to_code(self) -> str:
        if self.donor is None:
            return "\n".join(edit.to_code() for edit in self._list_edits())
        # A script cannot hold the trained rows, so it needs the source again.
        force = ", force=True" if self.force else ""
        call = f"bench.merge_vocabulary(source, {self.n}{force})"
        return f"{call}  # source must be {self.name!r}, with its model"


def choose_merge(
    snapshot: Snapshot, source: State, name: str, most: int, progress: Progress
) -> MergeVocabulary:
    """Chooses up to `most` tokens. The added ones go first, since somebody asked for each."""
    state = snapshot.state
    present = index_readings(state, read_tokens(state))
    source_readings = read_tokens(source)
    offered = [
        token
        for id_, token in source.added.items()
        if not is_placeholder(token.text)
        and state.id_of(token.text) is None
        and source_readings.get(id_) not in present
    ]
    addable = _select_addable(Situation(state, snapshot), offered)
    skipped = Counter({_CLASHING: len(offered) - len(addable)})
    addable = addable[:most]
    source_ids = {token.text: source.added_ids[token.text] for token in addable}

    ordinary = Extend(())
    notes: tuple[str, ...] = ()
    if obstacle := find_fitting_obstacle(snapshot):
        lacking = [id_ for id_, data in source_readings.items() if data not in present]
        skipped[_NO_MERGES] = len(set(lacking).difference(source.added))
        notes = (obstacle,) if skipped[_NO_MERGES] else ()
    else:
        taken = take_ordinary_tokens(snapshot, source, most - len(addable), source_ids, progress)
        ordinary = Extend(tuple(taken.tokens))
        source_ids |= taken.source_ids
        skipped += taken.skipped
    reasons = {reason: number for reason, number in skipped.most_common() if number}
    return MergeVocabulary(name, ordinary, Add(tuple(addable)), source_ids, reasons, notes=notes)


def _select_addable(now: Situation, tokens: Sequence[Added]) -> list[Added]:
    """Selects the tokens that `Add` takes, by halving the list wherever it refuses."""
    try:
        Add(tuple(tokens)).plan(now)
    except TokviewError:
        if len(tokens) <= 1:
            return []
        half = len(tokens) // 2
        first = _select_addable(now, tokens[:half])
        after = now._replace(state=Add(tuple(first)).plan(now).state)
        return first + _select_addable(after, tokens[half:])
    return list(tokens)
