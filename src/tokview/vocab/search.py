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
from tokview.vocab.text_match import Target, is_stored_form, match_text, may_be_stored_form

_LONGEST_BUCKET = 16
Positions = NDArray[np.intp]


class Index:
    """The base vocabulary's columns, followed by the added tokens'. Positions run through both."""

    def __init__(self, snapshot: Snapshot) -> None:
        state = snapshot.state
        spelling = state.spelling
        base = state.base.derived(
            spelling, lambda origin: arrow_columns.build_base_columns(origin, spelling)
        )
        added_ids = list(state.added)
        added_tokens = list(state.added.values())
        if not snapshot.can("encode"):  # A lone config names tokens without giving their ids.
            for text in _find_tokens_without_id(state):
                added_ids.append(NO_ID)
                added_tokens.append(Added(text))
        added = arrow_columns.build_added_columns(added_ids, added_tokens)
        self._state = state
        self._parts = (base, added)
        #: The ids that both parts have. The added token is the one that counts.
        self._shadowed = added.ids[(added.ids != NO_ID) & (added.ids < len(base.ids))]
        self._last: tuple[Query, Positions] | None = None

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Index":
        """Gives the snapshot's index, which is built on first use."""
        return snapshot.derived(cls, lambda: cls(snapshot))

    def take_numbers(self, name: str, positions: Positions) -> NDArray[Any]:
        """Takes the entries at `positions` from the numpy column `name`."""
        base, added = (getattr(part, name) for part in self._parts)
        in_base = positions < len(base)
        values = np.empty(len(positions), base.dtype)
        values[in_base] = base[positions[in_base]]
        values[~in_base] = added[positions[~in_base] - len(base)]
        return values

    def take_strings(self, name: str, positions: Positions) -> Any:
        """Takes the entries at `positions` from the Arrow column `name`."""
        base, added = (getattr(part, name) for part in self._parts)
        in_base = positions < len(base)
        taken = [_take(base, positions[in_base]), _take(added, positions[~in_base] - len(base))]
        order = np.argsort(np.argsort(~in_base, kind="stable"), kind="stable")
        return _take(pa.concat_arrays(taken, memory_pool=POOL), order)

    def take_scores(self, positions: Positions) -> NDArray[np.float64]:
        return get_scores(self._state, self.take_numbers("ids", positions))

    def select(self, query: Query) -> Positions:
        """Gives the positions of a query's matches, in order. It keeps the last for paging."""
        last = self._last
        if last is None or last[0] != query:
            last = (query, self._sort(self._find(query), query))
            self._last = last
        return last[1]

    def choose_targets(self, query: Query) -> tuple[Target, ...]:
        """Chooses the columns in which the query's text is looked for."""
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
        if query.mode == "regex":
            return ("text",)
        is_in_doubt = may_be_stored_form(query.text, spelling, is_whole=query.mode == "exact")
        if is_in_doubt and not any(match_text(part, query, "text").any() for part in self._parts):
            return (stored,)
        return ("text",)

    def _find(self, query: Query) -> Positions:
        targets = self.choose_targets(query)
        named = self._find_role_ids(query)
        base, added = (_filter(part, query, targets, named) for part in self._parts)
        base[self._shadowed] = False
        return np.concatenate([np.flatnonzero(base), np.flatnonzero(added) + len(base)])

    def _find_role_ids(self, query: Query) -> list[int]:
        """Finds the token of the role that a query names, as in "eos" or "eos_token"."""
        if query.mode != "substring" or query.field:
            return []
        id_ = self._state.role_id(f"{query.text.lower().removesuffix('_token')}_token")
        return [] if id_ is None else [id_]

    def _sort(self, positions: Positions, query: Query) -> Positions:
        if len(self._shadowed):
            positions = positions[np.argsort(self.take_numbers("ids", positions), kind="stable")]
        if query.sort == "id":
            return positions[::-1] if query.descending else positions
        if query.sort == "text":
            order = "descending" if query.descending else "ascending"
            ranks = pc.array_sort_indices(
                self.take_strings("text", positions), order, memory_pool=POOL
            )
            return positions[np.frombuffer(ranks.buffers()[1] or b"", np.int64, len(ranks))]
        if query.sort == "score" and self._state.base.kind != "Unigram":
            raise InputError(f"Only a Unigram model has scores; this is {self._state.base.kind}.")
        if query.sort == "count" and query.counts:
            key = query.counts.by_id[self.take_numbers("ids", positions)]
        elif query.sort == "score":
            key = self.take_scores(positions)
        else:
            key = self.take_numbers("length", positions)
        return positions[np.argsort(-key if query.descending else key, kind="stable")]

    def count_lengths(self, query: Query) -> list[int]:
        """Counts matches by their bytes, with an open last bucket and no filter on length."""
        lengths = self.take_numbers("length", self._find(replace(query, length=None)))
        buckets = np.bincount(np.minimum(lengths, _LONGEST_BUCKET), minlength=_LONGEST_BUCKET + 1)
        return [int(number) for number in buckets]

    def count_scripts(self, query: Query) -> dict[str, int]:
        """Counts matches by their script, the most common first, with no filter on script."""
        counts = np.bincount(self.take_numbers("script", self._find(replace(query, script=None))))
        return {SCRIPTS[code]: int(counts[code]) for code in np.argsort(-counts) if counts[code]}


def get_scores(state: State, ids: Any) -> NDArray[np.float64]:
    """Gives the Unigram score of each id, or NaN for a token that the model does not have."""
    known = state.base.derived("scores", lambda base: np.array([*(base.scores() or ()), np.nan]))
    return np.take(known, np.asarray(ids, np.intp), mode="clip")


def _find_tokens_without_id(state: State) -> list[str]:
    named = dict.fromkeys((*state.roles.values(), *state.extras))
    return [text for text in named if state.id_of(text) is None]


def _take(column: Any, positions: NDArray[Any]) -> Any:
    indexes = pa.py_buffer(np.ascontiguousarray(positions, np.int64))
    wanted = pa.Array.from_buffers(pa.int64(), len(positions), [None, indexes])
    return pc.take(column, wanted, memory_pool=POOL)


def _filter(part: Columns, query: Query, targets: tuple[Target, ...], named: list[int]) -> Mask:
    """Marks the tokens of one part that pass all of the query's filters."""
    is_match = np.full(len(part.ids), not query.text)
    for target in targets:
        is_match |= match_text(part, query, target)
    for id_ in named:
        is_match |= part.ids == id_
    if query.id_range:
        is_match |= (part.ids >= query.id_range[0]) & (part.ids <= query.id_range[1])
    if query.ids is not None:
        is_match &= np.isin(part.ids, query.ids) & (part.ids != NO_ID)
    if query.kinds:
        is_match &= np.isin(part.kind, [KINDS.index(kind) for kind in query.kinds])
    else:
        is_match &= part.kind != KINDS.index("hole")
    if query.script:
        check_choice("script", query.script, SCRIPTS)
        is_match &= part.script == SCRIPTS.index(query.script)
    if query.length:
        least, most = query.length
        is_match &= part.length >= least
        if most is not None:
            is_match &= part.length <= most
    return is_match
