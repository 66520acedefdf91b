"""Finds, filters and sorts tokens. The base vocabulary's index outlives every edit."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.state import Added, State
from tokview.vocab import arrow_columns
from tokview.vocab.arrow_columns import KINDS, NO_ID, POOL, SCRIPTS, Columns, Mask
from tokview.vocab.query import Query, check_choice
from tokview.vocab.text_match import Target, is_stored_form, may_be_stored_form, text_matches
from tokview.vocab.token_info import rows_without_id

LONGEST_BUCKET = 16
Positions = NDArray[np.intp]


class Index:
    """The base columns followed by the added ones. A position is a row of the two together."""

    def __init__(self, snapshot: Snapshot) -> None:
        state = self._state = snapshot.state
        spelling = state.spelling
        base = state.base.derived(
            spelling, lambda origin: arrow_columns.base_columns(origin, spelling)
        )
        listed = [] if snapshot.can("encode") else rows_without_id(state)
        added = arrow_columns.added_columns(
            [*state.added, *[NO_ID] * len(listed)],
            [*state.added.values(), *(Added(row.token) for row in listed)],
        )
        self._parts = (base, added)
        self._shadowed = added.ids[(added.ids != NO_ID) & (added.ids < len(base.ids))]
        self._last: tuple[Query, Positions] | None = None

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Index":
        return snapshot.derived(cls, lambda: cls(snapshot))

    def numbers(self, name: str, positions: Positions) -> NDArray[Any]:
        base, added = (getattr(part, name) for part in self._parts)
        in_base = positions < len(base)
        values = np.empty(len(positions), base.dtype)
        values[in_base] = base[positions[in_base]]
        values[~in_base] = added[positions[~in_base] - len(base)]
        return values

    def strings(self, name: str, positions: Positions) -> Any:
        base, added = (getattr(part, name) for part in self._parts)
        in_base = positions < len(base)
        taken = [_take(base, positions[in_base]), _take(added, positions[~in_base] - len(base))]
        order = np.argsort(np.argsort(~in_base, kind="stable"), kind="stable")
        return _take(pa.concat_arrays(taken, memory_pool=POOL), order)

    def scores(self, positions: Positions) -> NDArray[np.float64]:
        return scores_of(self._state, self.numbers("ids", positions))

    def select(self, query: Query) -> Positions:
        last = self._last
        if last is None or last[0] != query:
            last = self._last = (query, self._sorted(self._find(query), query))
        return last[1]

    def targets(self, query: Query) -> tuple[Target, ...]:
        """The columns in which the query's text is looked for."""
        spelling = self._state.spelling
        if not query.text or query.ids_only:
            return ()
        if query.field:
            return (query.field,)
        stored: Target = "symbols" if spelling.byte_alphabet else "token"
        if is_stored_form(query.text, spelling):
            # A pattern such as ^[^Ġ] would match every text.
            return (stored,) if query.mode == "regex" else ("text", stored)
        if query.mode == "exact" and (query.text.isascii() or not spelling.byte_alphabet):
            return ("text", stored)  # WordPiece stores " the" as "the", with no marker.
        is_in_doubt = query.mode != "regex" and may_be_stored_form(
            query.text, spelling, is_whole=query.mode == "exact"
        )
        if is_in_doubt and not any(text_matches(p, query, "text").any() for p in self._parts):
            return (stored,)
        return ("text",)

    def _find(self, query: Query) -> Positions:
        targets = self.targets(query)
        base, added = (_matches(part, query, targets) for part in self._parts)
        base[self._shadowed] = False
        return np.concatenate([np.flatnonzero(base), np.flatnonzero(added) + len(base)])

    def _sorted(self, positions: Positions, query: Query) -> Positions:
        if len(self._shadowed):
            positions = positions[np.argsort(self.numbers("ids", positions), kind="stable")]
        if query.sort == "id":
            return positions[::-1] if query.descending else positions
        if query.sort == "text":
            order = "descending" if query.descending else "ascending"
            ranks = pc.array_sort_indices(self.strings("text", positions), order, memory_pool=POOL)
            return positions[np.frombuffer(ranks.buffers()[1] or b"", np.int64, len(ranks))]
        if query.sort == "score" and self._state.base.kind != "Unigram":
            raise InputError(f"Only a Unigram model has scores; this is {self._state.base.kind}.")
        if query.sort == "count" and query.counts:
            key = query.counts.by_id[self.numbers("ids", positions)]
        elif query.sort == "score":
            key = self.scores(positions)
        else:
            key = self.numbers("length", positions)
        return positions[np.argsort(-key if query.descending else key, kind="stable")]

    def length_counts(self, query: Query) -> list[int]:
        """Tokens of 0, 1, 2, … bytes, the last bucket open. Its own filter is left out."""
        lengths = self.numbers("length", self._find(replace(query, length=None)))
        buckets = np.bincount(np.minimum(lengths, LONGEST_BUCKET), minlength=LONGEST_BUCKET + 1)
        return [int(number) for number in buckets]

    def script_counts(self, query: Query) -> dict[str, int]:
        counts = np.bincount(self.numbers("script", self._find(replace(query, script=None))))
        return {SCRIPTS[at]: int(counts[at]) for at in np.argsort(-counts) if counts[at]}


def scores_of(state: State, ids: Any) -> NDArray[np.float64]:
    """NaN for a token that the model does not have."""
    known = state.base.derived("scores", lambda base: np.array([*(base.scores() or ()), np.nan]))
    return np.take(known, np.asarray(ids, np.intp), mode="clip")


def _take(column: Any, positions: NDArray[Any]) -> Any:
    indexes = pa.py_buffer(np.ascontiguousarray(positions, np.int64))
    wanted = pa.Array.from_buffers(pa.int64(), len(positions), [None, indexes])
    return pc.take(column, wanted, memory_pool=POOL)


def _matches(part: Columns, query: Query, targets: tuple[Target, ...]) -> Mask:
    found = np.full(len(part.ids), not query.text)
    for target in targets:
        found |= text_matches(part, query, target)
    if query.id_range:
        found |= (part.ids >= query.id_range[0]) & (part.ids <= query.id_range[1])
    if query.ids is not None:
        found &= np.isin(part.ids, query.ids) & (part.ids != NO_ID)
    if query.kinds:
        found &= np.isin(part.kind, [KINDS.index(kind) for kind in query.kinds])
    else:
        found &= part.kind != KINDS.index("hole")
    if query.script:
        check_choice("script", query.script, SCRIPTS)
        found &= part.script == SCRIPTS.index(query.script)
    if query.length:
        least, most = query.length
        found &= (part.length >= least) & (part.length <= (np.inf if most is None else most))
    return found
